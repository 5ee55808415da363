"""A signed-in researcher, whose uploads and downloads may be large and slow."""

import http.client
import re
import secrets
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from measuring import conceptmatch

FORM = "application/x-www-form-urlencoded"


class Transfer(NamedTuple):
    seconds_to_reply: float
    seconds: float
    size: int


class Researcher:
    """Of a server on loopback. Any error status raises."""

    def __init__(self, port: int, name: str = "researcher") -> None:
        self._port, self._token = port, secrets.token_hex(16)
        self._cookies = {"csrftoken": self._token}
        [password] = re.findall(r"Password: (\S+)", conceptmatch("add_researcher", name).output)
        self.send("/login/", urlencode({"username": name, "password": password}).encode())

    def send(self, path: str, body: bytes | None = None, kind: str = FORM) -> Transfer:
        headers = {
            "Cookie": "; ".join(map("=".join, self._cookies.items())),
            "X-CSRFToken": self._token,
            "Content-Type": kind,
        }
        start, size = time.perf_counter(), 0
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            seconds_to_reply = time.perf_counter() - start
            while piece := response.read(2**20):
                size += len(piece)
        if response.status >= 400:
            raise RuntimeError(f"{path}: status {response.status}")
        self._cookies.update(re.findall(r"(sessionid)=(\w+)", response.getheader("Set-Cookie", "")))
        return Transfer(seconds_to_reply, time.perf_counter() - start, size)

    def upload(self, path: str, field: str, file: Path) -> Transfer:
        boundary = secrets.token_hex(16)
        disposition = f'Content-Disposition: form-data; name="{field}"; filename="{file.name}"'
        head, tail = f"--{boundary}\r\n{disposition}\r\n\r\n", f"\r\n--{boundary}--\r\n"
        body = head.encode() + file.read_bytes() + tail.encode()
        return self.send(path, body, f"multipart/form-data; boundary={boundary}")
