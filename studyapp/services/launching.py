"""What should hold before a study is announced. Nothing here stops anyone from playing."""

import ipaddress
import shutil
import statistics
import time
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.core.cache import cache
from django.db import OperationalError
from django.db.models import F
from django.utils import timezone
from django.utils.timesince import timesince

from studyapp.models import LinkState, Study
from studyapp.services.backups import last_backup_time
from studyapp.services.database import writing

ENOUGH_FREE_BYTES = 10**9
SLOWEST_SYNC_MS = 20
SYNCS_TIMED = 5
SYNC_REMEMBERED_SECONDS = 600
OLDEST_BACKUP = timedelta(days=1)
LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


@dataclass(frozen=True)
class LaunchCheck:
    name: str
    is_met: bool
    detail: str  # what was found, and what to do if that is not enough


def launch_checks(study: Study, host: str, is_secure: bool) -> list[LaunchCheck]:
    """`host` and `is_secure` say how the researcher's own browser has reached the server."""
    findings = {
        "Public address": _public_address(host),
        "HTTPS": _https(is_secure),
        "Free disk": _free_disk(),
        "Sync time": _sync_time(study),
        "Backup": _backup(study),
        "Test game": _test_game(study),
        "Recruiting": _recruiting(study),
    }
    return [LaunchCheck(name, *finding) for name, finding in findings.items()]


def _public_address(host: str) -> tuple[bool, str]:
    url = settings.PUBLIC_URL
    if not url:
        return False, "Links work on this computer only. Set CONCEPTMATCH_URL."
    name = urlsplit(url).hostname or ""
    if _is_local(name):
        return False, f"{url} works on this computer or its own network only."
    if urlsplit(f"//{host}").hostname != name:
        return False, f"Open this page at {url}, to see that it leads here."
    return True, f"You reached this page at {url}."


def _is_local(name: str) -> bool:
    try:
        return not ipaddress.ip_address(name).is_global
    except ValueError:
        return "." not in name or name.endswith(LOCAL_SUFFIXES)


def _https(is_secure: bool) -> tuple[bool, str]:
    if is_secure:
        return True, "Passwords and answers travel encrypted."
    return False, (
        "Passwords and answers travel in the clear. "
        "Put Caddy in front, and start CONCEPTMATCH_URL with https://."
    )


def _free_disk() -> tuple[bool, str]:
    free = shutil.disk_usage(settings.DATA_DIR).free
    if free >= ENOUGH_FREE_BYTES:
        return True, f"{free / 10**9:.1f} GB are free."
    return False, f"Only {free // 10**6} MB are free. Keep 1 GB for answers, exports and backups."


def _sync_time(study: Study) -> tuple[bool, str]:
    if (milliseconds := cache.get("sync-time")) is None:
        try:
            milliseconds = _commit_milliseconds(study)
        except OperationalError as error:
            return False, f"The database cannot save just now: {error}."
        cache.set("sync-time", milliseconds, SYNC_REMEMBERED_SECONDS)
    found = f"Saving to the disk takes {milliseconds:.1f} ms"
    if milliseconds <= SLOWEST_SYNC_MS:
        return True, f"{found}."
    return False, f"{found}, and every answer waits for that. Under {SLOWEST_SYNC_MS} ms is good."


def _commit_milliseconds(study: Study) -> float:
    """Of real commits, since the database may sync in its own way, or on another machine."""
    row = Study.objects.filter(pk=study.pk)
    seconds = []
    for _ in range(SYNCS_TIMED):
        with writing():
            # There and back: SQLite would skip an update that changes nothing.
            row.update(revision=F("revision") + 1)
            row.update(revision=F("revision") - 1)
            start = time.perf_counter()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def _backup(study: Study) -> tuple[bool, str]:
    made_at = last_backup_time()
    remedy = "Run “conceptmatch backup FILE”, and copy that file to another machine."
    if made_at is None:
        return False, f"None has been made. {remedy}"
    if made_at < (study.published_at or study.created_at):
        event = "published" if study.published_at else "created"
        return False, f"The last one was made before this study was {event}. {remedy}"
    found = f"The last one was made {timesince(made_at, depth=1)} ago."
    if timezone.now() - made_at > OLDEST_BACKUP:
        return False, f"{found} {remedy}"
    return True, found


def _test_game(study: Study) -> tuple[bool, str]:
    finished = study.participants.filter(number=None).exclude(finished_at=None)
    if finished.filter(exit_template=study.exits.get("completed", "")).exists():
        return True, "One was played to the end."
    if finished.exists():
        return False, "The exit has changed since the last one. Play another to the end."
    if not study.published_at:
        return False, "Once the study is published, play one to the end."
    source = "from your recruiting service" if study.service.is_external else "as a player"
    return False, f"None is finished. Stay signed in, open the study {source}, and play to the end."


def _recruiting(study: Study) -> tuple[bool, str]:
    if study.service.is_external:
        if "completed" not in study.exits:
            return False, "There is no exit for a completed game, so nobody would be credited."
        if study.service.wants_every_exit and not {"declined", "full"} <= study.exits.keys():
            return False, (
                "Add the exits for declining and for a closed study, "
                "or those players have no way to return their place."
            )
        return True, f"Exits are set for: {', '.join(study.exits)}."
    unused = study.single_use_links.filter(state=LinkState.UNUSED)
    if study.has_single_use_links and not unused.exists():
        when = "above" if study.published_at else "here once the study is published"
        return False, f"There is no unused link. Make some {when}."
    return True, "It needs no exit: the last page shows a completion code."
