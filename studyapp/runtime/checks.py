"""What `conceptmatch check --deploy` adds to Django's checks. Each names its remedy."""

import stat
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Tags, Warning, register


@register(Tags.security, deploy=True)
def deployment(**_: Any) -> list[CheckMessage]:
    return [
        Warning(text, hint, id=f"conceptmatch.W00{number}") for number, text, hint in problems()
    ]


def problems() -> Iterator[tuple[int, str, str]]:
    if not settings.PUBLIC_URL.startswith("https:"):
        yield (
            1,
            "No HTTPS address is set, so passwords and answers would travel in the clear.",
            "Put a proxy with TLS in front, and set CONCEPTMATCH_URL=https://study.example.org. "
            "That also mends Django's warnings on HSTS, SSL and cookies.",
        )
    if not settings.SECRET_FILE.is_file():
        yield (
            2,
            f"There is no data folder at {settings.DATA_DIR}.",
            "Run `conceptmatch init`, or set CONCEPTMATCH_DATA to the folder that you have.",
        )
    elif settings.DATA_DIR.stat().st_mode & stat.S_IXOTH and (
        readable := [
            path.name
            for path in (settings.SECRET_FILE, settings.DATA_DIR / "db.sqlite3")
            if path.exists() and path.stat().st_mode & stat.S_IROTH
        ]
    ):
        yield (
            3,
            f"Other users of this machine can read {' and '.join(readable)}.",
            f"Run `chmod o-rwx {settings.DATA_DIR}`.",
        )
