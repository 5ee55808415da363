"""Nothing is lost: crashes, failing storage, backups, and two servers."""

import http.client
import itertools
import re
import resource
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from random import Random

import psutil
import psycopg
import pytest
from support.players import Player, send, session_of
from support.programs import (
    CONCEPTMATCH,
    POSTGRES,
    conceptmatch,
    database_url,
    environment,
    exported,
    free_port,
    running,
    serving,
)

STEPS = 42


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*.*")
        if path.suffix != ".xlsx"
    }


def test_twenty_kills_under_load_lose_and_double_nothing_and_everyone_resumes(data):
    numbers = itertools.count(1)
    lanes = [[Player(next(numbers))] for _ in range(8)]

    def play(lane, url, go_on):
        with suppress(OSError, http.client.HTTPException):
            if lane[-1].link:  # an answer may have been committed without its reply
                assert lane[-1].step_shown(url) in (lane[-1].step, lane[-1].step + 1)
            while lane[-1].step < STEPS or go_on:
                if lane[-1].step == STEPS:
                    lane.append(Player(next(numbers)))
                player = lane[-1] if lane[-1].link else lane[-1].start(url)
                assert player.answer(url) == 200

    rng = Random(0)
    for kill in [True] * 20 + [False]:
        with serving(data) as server, ThreadPoolExecutor(len(lanes)) as pool:
            before = sum(player.step for lane in lanes for player in lane)
            games = [pool.submit(play, lane, server.url, kill) for lane in lanes]
            if kill:
                while (
                    sum(p.step for lane in lanes for p in lane) < before + 20
                    and not games[0].done()
                ):
                    time.sleep(0.01)
                time.sleep(rng.uniform(0, 0.05))
                server.kill()
            for game in games:
                game.result()
    players = [player for lane in lanes for player in lane]
    assert all("completion code" in player.screen for player in players)
    expected = [
        (player.timing(step), step % 3 + 1) for player in players for step in range(2, STEPS)
    ]
    stored = [(int(row["response_ms"]), int(row["ticked"])) for row in exported(data)]
    assert sorted(stored) == sorted(expected)


@contextmanager
def disk_full(data, server):
    """No file of the server can be written to."""
    if POSTGRES or not hasattr(resource, "prlimit"):
        pytest.skip("it needs SQLite on Linux")
    workers = psutil.Process(server.process.pid).children()
    for worker in workers:
        resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    for worker in workers:
        resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@contextmanager
def database_lost(data, server):
    if not POSTGRES:
        (data / "db.sqlite3").rename(data / "elsewhere")
        yield
        assert "is missing" in conceptmatch(data, "init", status=1)
        (data / "elsewhere").rename(data / "db.sqlite3")
        return
    name = database_url(data).rpartition("/")[2]
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE datname = %s",
            [name],
        )
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@pytest.mark.parametrize("failure", [disk_full, database_lost])
def test_when_storage_fails_the_player_is_told_and_gets_no_code_until_it_works(
    data, server, failure
):
    player = Player(1).start(server.url)
    assert {player.answer(server.url) for _ in range(STEPS - 1)} == {200}
    with failure(data, server):
        assert [player.answer(server.url) for _ in range(3)] == [503] * 3
        assert "was not saved" in player.screen
        assert b"completion code" not in send(server.url, player.link).body
        assert Player(2).start(server.url).link is None
        assert failure is disk_full or send(server.url, "/health/").status == 503
    assert (player.answer(server.url), send(server.url, "/health/").status) == (200, 200)
    assert "completion code" in player.screen
    assert len(exported(data)) == 40
    assert "Storage failed" in server.output
    assert player.link not in server.output


def test_a_backup_taken_under_load_is_consistent_and_its_players_play_on(data, server, tmp_path):
    players = [Player(number).start(server.url) for number in range(30)]
    with ThreadPoolExecutor(1) as pool:
        backing_up = pool.submit(conceptmatch, data, "backup", tmp_path / "backup.zip")
        for player in itertools.cycle(players):
            if backing_up.done() or player.step == STEPS - 1:
                break
            assert player.answer(server.url) == 200
            time.sleep(0.002)
        backing_up.result()
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0
    conceptmatch(tmp_path / "new", "restore", tmp_path / "backup.zip")
    stored = Counter(int(row["response_ms"]) // 1000 for row in exported(tmp_path / "new"))
    with serving(tmp_path / "new") as restored:
        for player in players:
            player.step = player.step_shown(restored.url)
            assert stored[player.number] == max(player.step - 2, 0)
            assert player.answer(restored.url) == 200
        assert Player(99).start(restored.url).link


def test_a_restored_site_gives_the_same_export_and_images_and_nothing_is_overwritten(
    data, tmp_path
):
    conceptmatch(data, "create_study", "dry", "--rehearsal")
    conceptmatch(data, "simulate", "dry", "--participants", 9)
    conceptmatch(data, "backup", file := tmp_path / "backup.zip")
    conceptmatch(tmp_path / "new", "restore", file)
    for site in (data, tmp_path / "new"):
        conceptmatch(site, "export", "dry", "--out", tmp_path / f"of-{site.name}")
    assert contents(tmp_path / "of-data") == contents(tmp_path / "of-new") != {}
    assert contents(data / "tiles") == contents(tmp_path / "new" / "tiles") != {}
    assert "exists already" in conceptmatch(data, "backup", file, status=1)
    assert "holds data already" in conceptmatch(data, "restore", file, status=1)
    file.write_bytes(file.read_bytes()[:-999])
    assert "not a readable zip" in conceptmatch(tmp_path / "third", "restore", file, status=1)


def test_two_servers_on_one_database_keep_the_quota_and_the_balance(data):
    conceptmatch(data, "create_study", "shared", "--target", 20, "--questions", 6, "--pool", 24)
    conceptmatch(data, "publish_study", "shared")
    with serving(data) as first, serving(data) as second, ThreadPoolExecutor(12) as pool:
        urls = [first.url, second.url]

        def play(number):
            player = Player(number, "shared").start(urls[number % 2])
            return player.link and [player.answer(urls[step % 2]) for step in range(8)]

        assert list(filter(None, pool.map(play, range(40)))) == [[200] * 8] * 20
    rows = exported(data, "shared")
    assert list(Counter(row["question"] for row in rows).values()) == [5] * 24
    assert set(
        Counter((row["participant"], row["method"], row["right_group"]) for row in rows).values()
    ) == {1}


def test_reports_share_one_other_process_which_comes_back_if_it_dies(data, server, password):
    session = session_of(server.url, password)

    def plan(_=None):
        return send(server.url, "/planner/", headers=session).status

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(plan, range(6))) == [200] * 6
    family = psutil.Process(server.process.pid).children(recursive=True)
    [apart] = [process for process in family if process.nice() > psutil.Process().nice()]
    apart.kill()
    assert [plan(), plan()] == [409, 200]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the process's memory maps")
def test_the_process_that_serves_players_loads_neither_analysis_nor_networks(server, password):
    player, session = Player(1).start(server.url), session_of(server.url, password)
    assert {player.answer(server.url) for _ in range(STEPS)} == {200}
    for path in ("/studies/pilot/", "/results/pilot/", "/planner/"):
        assert send(server.url, path, headers=session).status == 200
    workers = psutil.Process(server.process.pid).children()
    libraries = " ".join(region.path for worker in workers for region in worker.memory_maps())
    assert "/granian/" in libraries
    assert re.findall(r"/(?:pandas|scipy|matplotlib|sklearn|torch)/", libraries) == []


def test_tiles_are_cacheable_and_nothing_beside_them_is_served(data, server):
    player = Player(1).start(server.url)
    tile = send(
        server.url, re.search(r"/tiles/\w+\.jpg", send(server.url, player.link).body.decode())[0]
    )
    assert (tile.getheader("Content-Type"), tile.getheader("Last-Modified")) == ("image/jpeg", None)
    assert "max-age=31536000" in tile.getheader("Cache-Control")
    for path in (
        "/tiles/",
        "/tiles/../secret_key",
        "/tiles/%2e%2e/secret_key",
        "/static/../secret_key",
    ):
        assert send(server.url, path).status in (400, 404)


def test_check_deploy_is_clean_with_a_public_address_and_names_the_remedy_without(data):
    public = {"CONCEPTMATCH_URL": "https://study.example.org"}
    assert "no issues" in conceptmatch(data, "check", "--deploy", **public)
    assert "set CONCEPTMATCH_URL=https://" in conceptmatch(data, "check", "--deploy")
    assert "must look like" in conceptmatch(
        data, "check", status=1, CONCEPTMATCH_URL="study.example.org"
    )
    data.chmod(0o755)
    (data / "secret_key").chmod(0o644)
    assert "chmod o-rwx" in conceptmatch(data, "check", "--deploy", **public)


def test_a_platform_names_the_port_and_asks_for_health_by_a_name_of_its_own(data):
    port, inner = free_port(), {"Host": "10.1.2.3:10000"}
    env = environment(data, PORT=str(port), CONCEPTMATCH_URL="https://study.example.org")
    with running([*CONCEPTMATCH, "serve"], env, "Serving"):
        assert send(f"127.0.0.1:{port}", "/health/", headers=inner).status == 200
        inner["X-Forwarded-Proto"] = "https"
        assert send(f"127.0.0.1:{port}", "/login/", headers=inner).status == 400
    assert "PORT must be a number" in conceptmatch(data, "serve", status=1, PORT="http")
