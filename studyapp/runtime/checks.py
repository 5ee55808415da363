"""What `conceptmatch check --deploy` adds to Django's checks. Each names its remedy."""

import stat
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Warning


def deployment_problems(**_: Any) -> list[CheckMessage]:
    problems: list[CheckMessage] = []
    if not settings.PUBLIC_URL.startswith("https:"):
        problems.append(
            Warning(
                "No HTTPS address is set, so passwords and answers would travel in the clear.",
                "Put a proxy with TLS in front, and set CONCEPTMATCH_URL=https://study.example.org."
                " That also mends Django's warnings on HSTS, SSL and cookies.",
                id="conceptmatch.W001",
            )
        )
    if not settings.SECRET_FILE.is_file():
        problems.append(
            Warning(
                f"There is no data folder at {settings.DATA_DIR}.",
                "Run `conceptmatch init`, or set CONCEPTMATCH_DATA to the folder that you have.",
                id="conceptmatch.W002",
            )
        )
    elif readable := _readable_by_others():
        problems.append(
            Warning(
                f"Other users of this machine can read {' and '.join(readable)}.",
                f"Run `chmod o-rwx {settings.DATA_DIR}`.",
                id="conceptmatch.W003",
            )
        )
    return problems


def _readable_by_others() -> list[str]:
    if not settings.DATA_DIR.stat().st_mode & stat.S_IXOTH:
        return []
    files = (settings.SECRET_FILE, settings.DATA_DIR / "db.sqlite3")
    return [file.name for file in files if file.exists() and file.stat().st_mode & stat.S_IROTH]
