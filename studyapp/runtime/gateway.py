"""Between the network and Django: waiting for a slow connection takes no thread from anyone.

Granian's own WSGI mode gives a request its thread before the body has arrived, and never gives up
on it. Here an event loop does the waiting, with a deadline, and threads get whole requests.
"""

import asyncio
import io
import logging
import re
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast
from urllib.parse import unquote

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import FileResponse, HttpResponse, HttpResponseBase, StreamingHttpResponse
from granian.rsgi.types import RSGIProtocolClosed, RSGIReadError, Scope

from studyapp.design.recruiting import PROLIFIC_TOKEN
from studyapp.runtime.group_commit import GroupCommitter

logger = logging.getLogger(__name__)
THREADS = 8
POSTGRESQL_WRITERS = 16  # whose commits it syncs together
WAITING_THREADS = 64  # for uploads, downloads and Prolific's keys; PostgreSQL allows 100 in all
PLAYERS_WRITES = re.compile(r"/p/\w+/(answer|about|begin|after)/|/s/[\w-]+/")
QUESTIONNAIRE_PAGES = ("/about/", "/after/")
Protocol = Any  # Granian names no type for it
Environ = dict[str, Any]


class Gateway:
    """An RSGI application."""

    def __init__(self) -> None:
        handler = get_wsgi_application()
        self._django: Callable[..., Any] = handler
        self._pages = ThreadPoolExecutor(THREADS)
        self._waiting = ThreadPoolExecutor(WAITING_THREADS)
        self._writers = ThreadPoolExecutor(POSTGRESQL_WRITERS)
        self._groups = GroupCommitter(handler) if connection.vendor == "sqlite" else None

    async def __call__(self, scope: Scope, protocol: Protocol) -> None:
        environ = _environ_of(scope)
        try:
            if int(environ.get("CONTENT_LENGTH", 0)) > _most_public_bytes(environ["PATH_INFO"]):
                await self._serve_large(environ, protocol)
            else:
                await self._serve_small(environ, protocol)
        except OSError:
            protocol.write(408, [("Connection", "close")])

    async def _serve_small(self, environ: Environ, protocol: Protocol) -> None:
        body = await _in_time(protocol.read()) if "CONTENT_LENGTH" in environ else b""
        environ["wsgi.input"] = io.BytesIO(body)
        is_players_write = environ["REQUEST_METHOD"] == "POST" and PLAYERS_WRITES.fullmatch(
            environ["PATH_INFO"]
        )
        if PROLIFIC_TOKEN in unquote(environ["QUERY_STRING"]):
            work = self._waiting.submit(self._respond_and_disconnect, environ)
        elif not is_players_write:
            work = self._pages.submit(self._respond, environ)
        elif self._groups:
            work = self._groups.submit(environ, body)
        else:
            work = self._writers.submit(self._respond, environ)
        await self._send(await asyncio.wrap_future(work), protocol)

    async def _serve_large(self, environ: Environ, protocol: Protocol) -> None:
        """Django decides who may send so much before it reads any of it."""
        loop = asyncio.get_running_loop()
        body = _ArrivingBody(protocol.reader(), loop)
        environ["wsgi.input"] = io.BufferedReader(body)
        response = await loop.run_in_executor(self._waiting, self._respond_and_disconnect, environ)
        if body.failure:
            raise body.failure
        await self._send(response, protocol)
        await body.discard_the_rest()

    async def _send(self, response: HttpResponseBase, protocol: Protocol) -> None:
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        status, headers = response.status_code, [*response.items(), *cookies]
        if not response.streaming:
            protocol.write_bytes(status, headers, cast(HttpResponse, response).content)
            return
        writer = protocol.writer(status, headers)
        try:
            async for piece in self._pieces_of(cast(StreamingHttpResponse, response)):
                await _in_time(writer.write_bytes(piece))
        except Exception as error:
            writer.abort()  # so that no part passes for the whole
            if not isinstance(error, OSError):
                logger.exception("A download broke off.")
        finally:
            response.close()

    async def _pieces_of(self, response: StreamingHttpResponse) -> AsyncIterator[bytes]:
        """A file's are at hand. For a download's, a thread does the waiting."""
        if isinstance(response, FileResponse):
            for block in response:
                yield block
            return
        loop, pieces = asyncio.get_running_loop(), iter(response)
        while (piece := await loop.run_in_executor(self._waiting, next, pieces, None)) is not None:
            yield piece

    def _respond(self, environ: Environ) -> HttpResponseBase:
        response: HttpResponseBase = self._django(environ, lambda status, headers: None)
        if not response.streaming:
            response.close()
        return response

    def _respond_and_disconnect(self, environ: Environ) -> HttpResponseBase:
        try:
            return self._respond(environ)
        finally:
            connection.close()  # so many threads must not each keep one to the database


class _ArrivingBody(io.RawIOBase):
    """A large body, which a thread reads as the event loop receives it."""

    def __init__(self, reader: Any, loop: asyncio.AbstractEventLoop) -> None:
        self._reader, self._loop = reader, loop
        self._received, self._has_ended = memoryview(b""), False
        self.failure: OSError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (self._received or self._has_ended):
            arriving = asyncio.run_coroutine_threadsafe(self._next_chunk(), self._loop)
            chunk, self._has_ended = arriving.result()
            self._received = memoryview(chunk)
        size = min(len(buffer), len(self._received))
        buffer[:size], self._received = self._received[:size], self._received[size:]
        return size

    async def discard_the_rest(self) -> None:
        """A browser shows a refusal only once it has sent everything."""
        with suppress(OSError):
            while not self._has_ended:
                _, self._has_ended = await self._next_chunk()

    async def _next_chunk(self) -> Any:
        try:
            return await _in_time(self._reader.read())
        except OSError as error:
            self.failure = error
            raise


def _most_public_bytes(path: str) -> int:
    """What a stranger may send is received here, and so takes no thread."""
    is_questionnaire = path.endswith(QUESTIONNAIRE_PAGES)
    return settings.QUESTIONNAIRE_BYTES if is_questionnaire else settings.PUBLIC_REQUEST_BYTES


async def _in_time(transfer: Any) -> Any:
    """Raises OSError if the connection breaks, or is silent for too long."""
    try:
        async with asyncio.timeout(settings.STALL_SECONDS):
            return await transfer
    except (RSGIReadError, RSGIProtocolClosed) as error:
        raise ConnectionError from error


def _environ_of(scope: Scope) -> Environ:
    """As WSGI has it, but without the sender's address."""
    host, _, port = scope.server.rpartition(":")
    environ: Environ = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string,
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    if scope.authority:  # HTTP/2 has no Host header
        environ["HTTP_HOST"] = scope.authority
    for name, value in scope.headers.items():
        key = name.upper().replace("-", "_")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = value
        elif "_" not in name:  # X_Forwarded_Proto could otherwise pass for a proxy's header
            environ[f"HTTP_{key}"] = value
    return environ
