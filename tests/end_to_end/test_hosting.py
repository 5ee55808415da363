"""What docs/deployment.md promises: `make server`, and a study online behind Caddy."""

import http.client
import re
import shutil
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browsing import DESKTOP, PHONE, check_page, group, press, reach, sign_in
from support.bundles import write_bundles
from support.caddy import Caddy
from support.players import send
from support.programs import conceptmatch, environment, running

from studyapp.exports.names import FILES

pytestmark = pytest.mark.hosting
CHECKOUT = Path(__file__).parents[2]
NAME = "study.example.org"
SMALL = ["--questions", 4, "--pool", 8, "--practice", 0, "--attention-checks", 0]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Made from the files that the Dockerfile gets, which are then deleted."""
    folder = tmp_path_factory.mktemp("server")
    copied = re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)
    subprocess.run(["cp", "-r", *copied, folder], cwd=CHECKOUT, check=True)
    subprocess.run(
        ["make", "server"], cwd=folder, env=environment(folder, PYTHONPATH=""), check=True
    )
    subprocess.run(["rm", "-r", *copied], cwd=folder, check=True)
    yield folder / ".venv-server"
    shutil.rmtree(folder)


@pytest.fixture
def command(venv, tmp_path):
    def run(*arguments, status=0):
        options = {"program": [venv / "bin/conceptmatch"], "status": status, "PYTHONPATH": ""}
        return conceptmatch(tmp_path / "data", *arguments, **options)

    run("init")
    return run


@pytest.fixture
def caddy(tmp_path):
    return Caddy(tmp_path, NAME)


@pytest.fixture
def serving_behind_caddy(venv, caddy, tmp_path):
    variables = {"CONCEPTMATCH_URL": caddy.url, "PORT": str(caddy.server_port), "PYTHONPATH": ""}
    env = environment(tmp_path / "data", **variables)
    return lambda: running([venv / "bin/conceptmatch", "serve"], env, "Serving")


@pytest.fixture(scope="module")
def browser_options():
    return [f"--host-resolver-rules=MAP {NAME} 127.0.0.1"]


def get_securely(caddy, path):
    with closing(http.client.HTTPConnection(NAME, caddy.https_port)) as connection:
        plain = socket.create_connection(("127.0.0.1", caddy.https_port))
        connection.sock = caddy.trust().wrap_socket(plain, server_hostname=NAME)
        connection.request("GET", path)
        with connection.getresponse() as response:
            response.read()
            return response


def play(page):
    press(page, "I agree")
    page.get_by_label("No", exact=True).check()
    press(page, "Continue")
    press(page, "Start the game")
    for step in range(4):
        expect(page.locator(f'[name=step][value="{step}"]')).to_be_attached()
        group(page, 1).check()
        page.locator("#send").click()
    reach(page, "Thank you for playing")


def downloaded(page, name):
    with page.expect_download(timeout=60_000) as download:
        press(page, name)
    return download.value.path()


def check_at_both_widths(page):
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        check_page(page)


def test_the_server_alone_is_small_and_says_what_extraction_needs(venv, command):
    kilobytes = int(subprocess.check_output(["du", "-sk", venv]).split()[0])
    assert 1024 * kilobytes <= 600 * 10**6
    assert list(venv.glob("lib/*/site-packages/torch*")) == []
    assert "pip install ." in command("demo", status=1)
    for arguments in (["-m", "extraction", "--help"], ["-c", "from extraction import Abc"]):
        done = subprocess.run([venv / "bin/python", "-I", *arguments], capture_output=True)
        assert b"pip install ." in done.stderr


def test_the_server_alone_runs_every_other_command(command, tmp_path):
    command("import_concepts", write_bundles(tmp_path / "bundles"))
    for task in ("matching", "intruder", "describe"):
        command("create_study", task, "--task", task, "--rehearsal")
        command("audit_study", task)
        command("simulate", task, "--participants", 12)
        assert "imulated" in command("analyze", task)
        command("export", task, "--out", tmp_path / task)
    assert all((tmp_path / "matching" / name).stat().st_size for name in FILES)
    command("import_study", tmp_path / "matching/study.zip", "again")
    command("power")


def test_a_study_gets_ready_and_is_played_over_https(
    command, caddy, serving_behind_caddy, browser, tmp_path
):
    archive = shutil.make_archive(tmp_path / "concepts", "zip", write_bundles(tmp_path / "b"))
    password = re.search(r"Password: (\S+)", command("add_researcher", "lead"))[1]
    page = browser.new_page(viewport=DESKTOP, ignore_https_errors=True)
    player = browser.new_page(viewport=PHONE, ignore_https_errors=True)
    with caddy.running(), serving_behind_caddy() as server:
        page.goto(f"{caddy.url}/concepts/")
        sign_in(page, password)
        page.get_by_label("Zip files").set_input_files(archive)
        press(page, "Import")
        expect(page.get_by_role("status")).to_contain_text("New sets", timeout=60_000)
        command("create_study", "pilot", *SMALL)
        command("publish_study", "pilot")

        page.goto(f"{caddy.url}/studies/pilot/recruiting/")
        page.get_by_role("radio", name="Single-use links").check()
        check_at_both_widths(page)
        press(page, "Save")
        press(page, "Overview")
        to_do = page.locator(".launch dt", has_text="To do").filter(has_not_text="Sync time")
        expect(to_do).to_contain_text(["Backup", "Test game", "Recruiting"])
        expect(to_do).to_have_count(3)
        check_at_both_widths(page)
        page.get_by_label("Number of new links").fill("2")
        press(page, "Make links")
        links = re.findall(r"https://[^,]+", downloaded(page, "Download the links").read_text())
        press(page, "Play a test game")
        play(page)
        command("backup", tmp_path / "backup.zip")
        page.goto(f"{caddy.url}/studies/pilot/")
        expect(to_do).to_have_count(0)
        check_at_both_widths(page)

        player.goto(f"{caddy.url}/s/pilot/")
        reach(player, "This study is by invitation")
        check_page(player)
        player.goto(links[0])
        play(player)
        assert all(cookie["secure"] for cookie in player.context.cookies())
        page.reload()
        expect(page.get_by_text("1 unused, 1 used")).to_be_visible()

        for tab in ("design", "audit", "screens", "members", "players"):
            assert page.goto(f"{caddy.url}/studies/pilot/{tab}/").ok
        check_at_both_widths(page)
        for path in ("new-study", "concepts/1", "planner", "analyse", "people", "results/pilot"):
            assert page.goto(f"{caddy.url}/{path}/").ok
        with zipfile.ZipFile(downloaded(page, "Everything, as a zip")) as everything:
            assert everything.read("pilot/answers.csv").count(b"\n") == 1 + 4
    assert "Traceback" not in server.output
    assert "Warning" not in server.output


def test_caddy_redirects_waits_out_a_restart_and_logs_no_player(
    command, caddy, serving_behind_caddy
):
    private_link = f"/p/{'secret' * 5}/"
    with caddy.running() as proxy, ThreadPoolExecutor(1) as pool:
        plain = send(f"127.0.0.1:{caddy.http_port}", "/login/", headers={"Host": NAME})
        assert plain.getheader("Location").startswith(f"https://{NAME}")
        assert get_securely(caddy, private_link).status in (502, 503)
        early = pool.submit(get_securely, caddy, "/login/")
        with serving_behind_caddy():
            assert early.result().status == 200
            assert "max-age" in early.result().getheader("Strict-Transport-Security")
    assert "secret" not in proxy.output
    assert "remote_ip" not in proxy.output
