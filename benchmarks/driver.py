"""Whole games over HTTP. It connects to loopback only, and leaves the server most of the CPU."""

import asyncio
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

STEPS = 42
TIMEOUT = 60
RESPONSES = {"matching": "group=1", "intruder": "group=1", "describe": "description=green+grass"}
FORM = "Content-Type: application/x-www-form-urlencoded\r\n"


class Reply(NamedTuple):
    status: int
    head: str
    body: bytes

    def header(self, name: str) -> str:
        found = re.search(rf"^{name}: *([^\r]*)", self.head, re.IGNORECASE | re.MULTILINE)
        return found[1] if found else ""

    @property
    def location(self) -> str:
        return re.sub(r"^http://[^/]+", "", self.header("location"))


@dataclass
class Tally:
    task: str = "matching"  # that the players answer
    seconds: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    bytes_a_question: list[int] = field(default_factory=list)
    turned_away: int = 0

    @contextmanager
    def timing(self, kind: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[kind].append(time.perf_counter() - start)

    def percentile(self, kind: str, share: float) -> float:
        """In milliseconds."""
        ordered = sorted(self.seconds[kind])
        return 1000 * ordered[int(share * (len(ordered) - 1))]


class Browser:
    """One kept-alive connection. Any error status raises."""

    def __init__(self, port: int) -> None:
        self._port = port
        self.cookies: dict[str, str] = {}

    async def __aenter__(self) -> Browser:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def send(self, path: str, body: str | None = None, kind: str = FORM) -> Reply:
        request = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\n"
        request += f"Host: 127.0.0.1:{self._port}\r\n"
        if self.cookies:
            request += f"Cookie: {'; '.join(map('='.join, self.cookies.items()))}\r\n"
        if body is not None:
            request += f"{kind}Content-Length: {len(body)}\r\n"
        self._writer.write(f"{request}\r\n{body or ''}".encode())
        async with asyncio.timeout(TIMEOUT):
            head = (await self._reader.readuntil(b"\r\n\r\n")).decode()
            reply = Reply(int(head[9:12]), head, b"")
            reply = reply._replace(body=await self._body(reply.header("content-length")))
        if reply.status >= 400:
            raise RuntimeError(f"status {reply.status}")
        return reply

    async def _body(self, length: str) -> bytes:
        if length:
            return await self._reader.readexactly(int(length))
        chunks = []
        while size := int(await self._reader.readline(), 16):
            chunks.append((await self._reader.readexactly(size + 2))[:-2])
        await self._reader.readline()
        return b"".join(chunks)

    async def sign_in(self, name: str, password: str) -> None:
        self._keep_cookies(await self.send("/login/"))
        token = self.cookies["csrftoken"]
        self._keep_cookies(
            await self.send(
                "/login/", f"username={name}&password={password}&csrfmiddlewaretoken={token}"
            )
        )

    def _keep_cookies(self, reply: Reply) -> None:
        self.cookies.update(re.findall(r"set-cookie: *(\w+)=([^;]*)", reply.head, re.IGNORECASE))


async def enter(browser: Browser, slug: str, tally: Tally) -> str:
    """From the consent page to the first question. Returns the private link, if any."""
    await browser.send(f"/s/{slug}/")
    with tally.timing("start"):
        consent = f"entry={secrets.token_urlsafe(16)}&version=1"
        link = (await browser.send(f"/s/{slug}/", consent)).location
    if link:
        for page in ("about", "begin"):
            await browser.send(link)
            await browser.send(f"{link}{page}/", "is_expert=no")
        await browser.send(link)
    return link


async def answer_all(browser: Browser, link: str, tally: Tally, pause: float = 0) -> None:
    """With a `pause` between answers it fetches the images too, each once, as a browser does."""
    cached: set[bytes] = set()
    due = time.perf_counter()
    for step in range(STEPS):
        due += pause
        await asyncio.sleep(max(due - time.perf_counter(), 0))
        with tally.timing("answer with images"):
            with tally.timing("answer"):
                answer = f"step={step}&{RESPONSES[tally.task]}&response_ms=900"
                reply = await browser.send(f"{link}answer/", answer)
            tiles = set(re.findall(rb"\b[0-9a-f]{32}\b(?!/)", reply.body) if pause else ()) - cached
            sizes = [len((await browser.send(f"/tiles/{t.decode()}.jpg")).body) for t in tiles]
        cached |= tiles
        if 2 < step < STEPS - 2:  # the first ones fetch two questions' images, and the last none
            tally.bytes_a_question.append(len(reply.body) + sum(sizes))
    if b"completion code" not in reply.body:
        raise RuntimeError("no completion code")


async def play(port: int, slug: str, tally: Tally, delay: float, pause: float) -> None:
    await asyncio.sleep(delay)
    async with Browser(port) as browser:
        if link := await enter(browser, slug, tally):
            await answer_all(browser, link, tally, pause)
        else:
            tally.turned_away += 1


async def enter_otree(browser: Browser, path: str, _: Tally, answer: str | None = None) -> str:
    """Follows oTree's redirects to the next question, and returns its address."""
    reply = await browser.send(path, answer)
    if not reply.location:
        raise RuntimeError("oTree did not go on")
    while reply.location:
        reply = await browser.send(path := reply.location)
    return path


async def answer_otree(browser: Browser, path: str, tally: Tally) -> None:
    for _ in range(STEPS):
        with tally.timing("answer"):
            path = await enter_otree(browser, path, tally, "ticked=1&response_ms=900")
