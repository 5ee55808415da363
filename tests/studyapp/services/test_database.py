"""SQLite's syncs and checkpoints, and the migration that works out the players' first slots."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from studyapp.models import Account
from studyapp.runtime.sqlite.turns import Turn
from studyapp.services.database import scrub

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="it is about SQLite's files")


@on_sqlite
def test_commits_reach_the_disk_itself_on_macos_too(db):
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL
        assert cursor.execute("PRAGMA fullfsync").fetchone() == (1,)


@on_sqlite
def test_the_log_is_emptied_only_while_nobody_else_may_write(transactional_db, at_once):
    Account.objects.create(username="lead")
    database = Path(connection.settings_dict["NAME"]).resolve()
    log = Path(f"{database}-wal")
    with ThreadPoolExecutor() as pool, closing(Turn(database, most_seconds=5)) as others_turn:
        others_turn.take()
        scrubbing = pool.submit(at_once, lambda _: scrub(), [None])
        assert wait([scrubbing], timeout=0.3).not_done
        assert log.stat().st_size > 0
        others_turn.end()
        scrubbing.result()
    assert log.stat().st_size == 0


def test_players_from_before_the_upgrade_get_the_first_slot_of_what_they_saw(published, command):
    study = published("--rehearsal", "--seed", 7)
    command("simulate", "small", "--participants", 10)
    study.players.update(first_slot=0)
    migration = import_module("studyapp.migrations.0007_first_slots")
    migration.fill_first_slots(apps, SimpleNamespace(connection=connection))
    assert study.players.count() == 10
    for player in study.players:
        slots = player.trials.filter(kind="scored").values_list("question__slot", flat=True)
        assert set(slots) == {player.first_slot, (player.first_slot + 1) % study.rules.ring}
