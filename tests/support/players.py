"""Players over real HTTP, who retry as the page does and remember what was acknowledged."""

import http.client
import re
import secrets
from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import urlencode


def send(url, path, fields=None, headers=None):
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=20)) as connection:
        body = None if fields is None else urlencode(fields)
        form = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
        connection.request("GET" if body is None else "POST", path, body, form)
        response = connection.getresponse()
        response.body = response.read()
        return response


@dataclass
class Player:
    number: int
    slug: str = "pilot"
    entry: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    link: str | None = None
    step: int = 0
    screen: str = ""

    def timing(self, step):
        """Unique, so that it tells which answer a row of the export is."""
        return 1000 * self.number + step

    def start(self, url):
        if link := send(url, f"/s/{self.slug}/", {"entry": self.entry, "version": 1}).getheader(
            "Location"
        ):
            statuses = [
                send(url, f"{link}{page}/", {"is_expert": "no"}).status
                for page in ("about", "begin")
            ]
            self.link = link if statuses == [302, 302] else None
        return self

    def answer(self, url):
        fields = {
            "step": self.step,
            "group": self.step % 3 + 1,
            "response_ms": self.timing(self.step),
        }
        response = send(url, f"{self.link}answer/", fields)
        self.screen = response.body.decode()
        self.step += response.status == 200
        return response.status

    def step_shown(self, url):
        found = re.search(r'name="step" value="(\d+)"', send(url, self.link).body.decode())
        return int(found[1]) if found else 42


def session_of(url, password, username="lead"):
    """The headers of a browser that has signed in."""
    csrf = f"csrftoken={'a' * 32}"
    headers = {"Cookie": csrf, "X-CSRFToken": "a" * 32}
    reply = send(url, "/login/", {"username": username, "password": password}, headers)
    session = re.search(r"sessionid=\w+", reply.getheader("Set-Cookie"))[0]
    return headers | {"Cookie": f"{session}; {csrf}"}
