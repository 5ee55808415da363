"""Stalled connections delay nobody, and a stopped process leaves no personal data behind."""

import http.client
import json
import select
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil
import pytest
from support.players import Player, send, session_of
from support.programs import (
    CONCEPTMATCH,
    POSTGRES,
    conceptmatch,
    environment,
    serving,
)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def stall(url, path, length, headers):
    """A request whose body never arrives."""
    connection = socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), 20)
    headers = {
        "Host": "localhost",
        "Content-Type": "application/x-www-form-urlencoded",
        "Content-Length": length,
        **headers,
    }
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    connection.sendall("\r\n".join([*lines, "", "step="]).encode())
    return connection


def test_forty_stalled_requests_of_each_kind_delay_nobody(data, server, password):
    session, player = session_of(server.url, password), Player(1).start(server.url)
    kinds = [
        (f"{player.link}answer/", 40, {}),
        ("/s/pilot/", 5000, {}),
        ("/login/", 100, {}),
        ("/new-study/", 500_000, session),
    ]
    with ExitStack() as stack:
        for kind in kinds * 40:
            stack.enter_context(stall(server.url, *kind))
        assert [player.answer(server.url) for _ in range(42)] == [200] * 42
        assert Player(2).start(server.url).link
        assert send(server.url, "/", headers=session).status == 200


def test_a_refused_upload_can_be_sent_to_its_end_and_then_gets_its_reply(server):
    assert send(server.url, "/concepts/", {"file": "x" * 2**25}).status in (302, 403)


def test_a_silent_key_server_at_prolific_delays_nobody_else(data, password):
    with socket.create_server(("127.0.0.1", 0)) as silent, ExitStack() as stack:
        keys = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        server = stack.enter_context(serving(data, CONCEPTMATCH_PROLIFIC_KEYS_URL=keys))
        session = session_of(server.url, password)
        recruiting = {"recruiter": "prolific", "completed": "DONE"}
        send(server.url, "/studies/pilot/recruiting/", recruiting, session)
        link = "/s/pilot/?PROLIFIC_PID=a&prolific_token=t"
        arrivals = [stack.enter_context(stall(server.url, link, 5, {})) for _ in range(20)]
        stack.enter_context(silent.accept()[0])
        assert send(server.url, "/s/pilot/?PROLIFIC_PID=b").status == 200
        assert select.select(arrivals, [], [], 0)[0] == []  # they are still waiting


def test_a_stalled_request_is_given_up(data, password):
    with serving(data, CONCEPTMATCH_STALL_SECONDS="1") as server:
        session = session_of(server.url, password)
        with (
            stall(server.url, "/s/pilot/", 50, {}) as small,
            stall(server.url, "/new-study/", 50_000, session) as large,
        ):
            assert [connection.recv(12) for connection in (small, large)] == [b"HTTP/1.1 408"] * 2


@pytest.fixture
def large_study(data):
    conceptmatch(data, "create_study", "dry", "--rehearsal")
    conceptmatch(data, "simulate", "dry", "--participants", 500)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_server_stopped_during_a_download_leaves_no_file_or_process(
    data, large_study, server, how, password
):
    session = session_of(server.url, password)
    with closing(socket.create_connection(("127.0.0.1", urlsplit(server.url).port))) as download:
        head = "GET /results/dry/export.zip HTTP/1.1\r\nHost: localhost\r\n"
        download.sendall(f"{head}Cookie: {session['Cookie']}\r\n\r\n".encode())
        assert download.recv(12) == b"HTTP/1.1 200"
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.send_signal(how)
        eventually(lambda: all(map(has_ended, family)))
    assert not list(data.glob(".*"))


def test_a_download_that_is_given_up_slow_or_broken_holds_up_nothing_and_never_looks_whole(
    data, large_study, server, password
):
    session = session_of(server.url, password)

    def begin_download():
        connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=20)
        connection.request("GET", "/results/dry/data.json", headers=session)
        return connection, connection.getresponse()

    for _ in range(5):  # more than may wait
        connection, response = begin_download()
        assert response.read(11) == b'{"answers":'
        connection.close()
    assert len(json.loads(send(server.url, "/results/dry/data.json", headers=session).body)) == 3
    connection, response = begin_download()
    family = psutil.Process(server.process.pid).children(recursive=True)
    [apart] = [process for process in family if process.nice() > psutil.Process().nice()]
    assert send(server.url, "/studies/dry/do/copy/", {}, session).status == 302
    apart.kill()
    with closing(connection), pytest.raises((http.client.IncompleteRead, ConnectionError)):
        response.read()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_what_a_killed_export_left_goes_with_the_next_withdrawal(
    data, large_study, server, tmp_path
):
    player = Player(1).start(server.url)
    command = [*CONCEPTMATCH, "export", "dry", "--out", tmp_path / "out"]
    for how in (signal.SIGTERM, signal.SIGKILL):
        with subprocess.Popen(command, env=environment(data), stderr=subprocess.DEVNULL) as export:
            eventually(lambda: list(tmp_path.glob("out/.*/answers.csv")))
            export.send_signal(how)
        assert bool(list(tmp_path.glob("out/*"))) == (how == signal.SIGKILL)
    send(server.url, f"{player.link}withdraw/", {})
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.skipif(bool(POSTGRES), reason="it reads SQLite's files")
def test_a_withdrawal_during_a_report_leaves_the_disk_once_that_has_ended(data, server):
    def is_on_disk():
        return any(b"Tuvalu" in file.read_bytes() for file in data.glob("db.*"))

    link = send(server.url, "/s/pilot/", {"entry": "a" * 22, "version": 1}).getheader("Location")
    send(server.url, f"{link}about/", {"is_expert": "no", "nationality": "Tuvalu"})
    with closing(sqlite3.connect(data / "db.sqlite3")) as report:
        report.execute("BEGIN").execute("SELECT * FROM studyapp_participant").fetchone()
        assert b"is deleted" in send(server.url, f"{link}withdraw/", {}).body
    eventually(lambda: not is_on_disk())
