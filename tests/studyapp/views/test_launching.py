"""Each line of "Ready to launch?" can be met, and can fail."""

import html
import os
import re
import shutil
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import OperationalError
from django.utils import timezone
from support.recruiting import PID, PROLIFIC, SONA

from studyapp.models import Participant, Study
from studyapp.services import launching
from studyapp.services.backups import STAMP

LINE = re.compile(r">(Done|To do)</span>\s*([^<]+?)\s*</dt>\s*<dd>\s*([^<]+?)\s*</dd>")


@pytest.fixture(autouse=True)
def nothing_remembered(settings):
    cache.clear()
    (settings.DATA_DIR / STAMP).unlink(missing_ok=True)


def line(client, name, **request):
    page = html.unescape(client.get("/studies/small/", **request).text)
    return {found: f"{tag}: {detail}" for tag, found, detail in LINE.findall(page)}[name]


def test_the_address_must_be_public_and_the_one_that_led_here(recruit, settings):
    researcher = recruit()
    settings.ALLOWED_HOSTS = ["*"]
    for url, host, told in (
        ("", "localhost", "To do: Links work on this computer only"),
        ("http://192.168.1.20:8000", "192.168.1.20:8000", "its own network only"),
        ("https://[::1]", "[::1]", "its own network only"),
        ("https://lab-pc.local", "lab-pc.local", "its own network only"),
        ("https://study.example.org", "localhost", "To do: Open this page at"),
        ("https://Study.example.org", "study.example.org", "Done"),
    ):
        settings.PUBLIC_URL = url
        assert told in line(researcher, "Public address", headers={"host": host})
    assert line(researcher, "HTTPS").startswith("To do")
    assert line(researcher, "HTTPS", secure=True).startswith("Done")


def test_a_small_slow_or_failing_disk_is_told_of(recruit, monkeypatch):
    researcher, usage = recruit(), shutil.disk_usage(".")
    for free, told in ((2 * 10**9, "Done: 2.0 GB"), (4 * 10**8, "To do: Only 400 MB")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(free=free))
        assert line(researcher, "Free disk").startswith(told)
    revision = Study.objects.get().revision
    assert line(researcher, "Sync time").startswith("Done")

    def with_commit(commit):
        @contextmanager
        def writing():
            yield
            commit()

        cache.clear()
        monkeypatch.setattr(launching, "writing", writing)
        return line(researcher, "Sync time")

    def fail():
        raise OperationalError("disk I/O error")

    assert with_commit(lambda: time.sleep(0.03)).startswith("To do: Saving to the disk takes")
    assert with_commit(fail) == "To do: The database cannot save just now: disk I/O error."
    assert Study.objects.get().revision == revision


def test_a_backup_counts_for_a_day_if_it_holds_the_study(recruit, settings):
    researcher = recruit()
    assert line(researcher, "Backup").startswith("To do: None has been made")
    (settings.DATA_DIR / STAMP).touch()
    Study.objects.update(published_at=timezone.now() - timedelta(hours=1))
    assert line(researcher, "Backup").startswith("Done")
    os.utime(settings.DATA_DIR / STAMP, (0, time.time() - 25 * 3600))
    assert line(researcher, "Backup").startswith("To do: The last one was made before this study")
    Study.objects.update(published_at=timezone.now() - timedelta(days=2))
    assert line(researcher, "Backup").startswith("To do: The last one was made 1\xa0day ago")


def test_a_test_game_must_have_ended_at_the_present_exit(recruit, join):
    researcher = recruit(**PROLIFIC)
    player = join(PID).begin().play(0, count=5)
    mark = {"mark_as_test": Participant.objects.get().pk}
    join("?PROLIFIC_PID=other").begin().play(0, count=6)
    researcher.post("/studies/small/players/", mark)
    assert line(researcher, "Test game").startswith("To do: None is finished")
    player.answer(0)
    assert line(researcher, "Test game").startswith("Done")
    researcher.post("/studies/small/recruiting/", PROLIFIC | {"completed": "OTHER"})
    assert line(researcher, "Test game").startswith("To do: The exit has changed")


def test_each_way_of_recruiting_has_what_it_needs(recruit, signed_in):
    researcher = recruit()
    for recruiting, told in (
        ({"recruiter": "link"}, "Done"),
        (PROLIFIC | {"declined": ""}, "To do: Add the exits"),
        (PROLIFIC, "Done"),
        ({"recruiter": "sona", "completed": SONA}, "Done"),
        ({"recruiter": "single_use"}, "To do: There is no unused link"),
    ):
        assert researcher.post("/studies/small/recruiting/", recruiting).status_code == 302
        assert line(researcher, "Recruiting").startswith(told)
    researcher.post("/studies/small/links/", {"count": 1})
    assert line(researcher, "Recruiting").startswith("Done")
    analyst = signed_in("analyst", Study.objects.get())
    assert "Ready to launch" not in analyst.get("/studies/small/").text
