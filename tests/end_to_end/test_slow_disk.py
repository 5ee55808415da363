"""Answers share their syncs, yet none is acknowledged before it is on the disk."""

import http.client
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from support.players import Player
from support.programs import CONCEPTMATCH, POSTGRES, environment, serving

from benchmarks.slow_disk import slow_disk

TIMINGS = "SELECT response_ms FROM studyapp_trial WHERE response_ms IS NOT NULL"
pytestmark = pytest.mark.skipif(
    bool(POSTGRES) or sys.platform != "linux", reason="it preloads a library beneath SQLite"
)


@pytest.fixture
def slowed(tmp_path):
    if not shutil.which("cc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no C compiler is installed")
    return slow_disk(tmp_path, milliseconds=30)


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return [value for [value] in connection.execute(sql)]


def commits_in(log):
    """As SQLite's file format has it, only the last frame of a commit gives the database's size."""
    content = log.read_bytes()
    frame_bytes = 24 + int.from_bytes(content[8:12])
    return sum(any(content[at + 4 : at + 8]) for at in range(32, len(content), frame_bytes))


def test_a_power_cut_loses_no_acknowledged_answer_though_they_share_syncs(data, slowed, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    shutil.copy(data / "db.sqlite3", disk)

    def play(player):
        with suppress(OSError, http.client.HTTPException):
            while player.answer(server.url) == 200:
                pass

    with (
        serving(data, **slowed, SYNCED_FOLDER=str(disk)) as server,
        ThreadPoolExecutor(20) as pool,
    ):
        players = list(pool.map(lambda number: Player(number).start(server.url), range(20)))
        games = [pool.submit(play, player) for player in players]
        while sum(player.step for player in players) < 200 and not games[0].done():
            time.sleep(0.001)
        server.kill()
    acknowledged = {player.timing(step) for player in players for step in range(player.step)}
    assert len(acknowledged) >= 200
    assert 0 < commits_in(disk / "db.sqlite3-wal") < len(acknowledged) / 2
    assert acknowledged <= set(query(disk / "db.sqlite3", TIMINGS))


def test_an_answer_that_cannot_be_stored_fails_alone(data, slowed):
    refuse = """CREATE TRIGGER refuse AFTER UPDATE ON studyapp_trial WHEN NEW.response_ms = 3000
        BEGIN SELECT RAISE(ROLLBACK, 'as on a full disk'); END"""
    query(data / "db.sqlite3", refuse)
    with serving(data, **slowed) as server, ThreadPoolExecutor(8) as pool:
        players = list(pool.map(lambda number: Player(number).start(server.url), range(8)))
        for _ in range(3):
            statuses = list(pool.map(lambda player: player.answer(server.url), players))
            assert statuses == [200, 200, 200, 500, 200, 200, 200, 200]
    stored = query(data / "db.sqlite3", TIMINGS)
    expected = [player.timing(step) for player in players for step in range(player.step)]
    assert sorted(stored) == expected


def test_a_writer_that_never_pauses_lets_a_player_in_after_each_transaction(data, server):
    busy = """if True:
        from django.db import transaction
        import time
        for _ in range(1000):
            with transaction.atomic():
                print(flush=True)
                time.sleep(0.03)"""
    command, player = [*CONCEPTMATCH, "shell", "-v", "0", "-c", busy], Player(1).start(server.url)
    with subprocess.Popen(command, env=environment(data), stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        statuses = [player.answer(server.url) for _ in range(10)]
        writer.kill()
        assert statuses == [200] * 10
        assert 5 <= len(writer.stdout.readlines()) < 100
