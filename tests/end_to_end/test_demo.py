"""The demo, from a built wheel and outside the checkout."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from support.programs import conceptmatch, environment, running

CHECKOUT = Path(__file__).parents[2]


def get(url, path):
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200
        return response.read().decode()


def test_an_installed_wheel_extracts_publishes_and_serves(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=CHECKOUT,
        check=True,
    )
    site, data = tmp_path / "site", tmp_path / "data"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-compile", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, *tmp_path.glob("*.whl")], check=True)
    (site / "studyapp/static/only-in-the-wheel.txt").write_text("installed")
    demo = [site / "bin/conceptmatch", "demo", "--port", "0"]
    env = environment(data, PYTHONPATH=str(site))

    with running(demo, env, until="Data:", cwd=tmp_path) as server:
        assert len(re.findall(r"(?:abc|craft): \d+ concepts from", server.output)) == 8
        assert "warning" not in server.output
        assert re.search(r"Password: +\w{16}", server.output)
        assert get(server.url, "/static/only-in-the-wheel.txt") == "installed"
        assert "Sample material" in get(server.url, "/s/demo/")
        assert "sendAnswer" in get(server.url, "/static/game.js")
    with running(demo, env, until="Data:", cwd=tmp_path) as server:
        assert "concepts from" not in server.output

    rehearsal = json.loads(conceptmatch(data, "analyze", "demo-rehearsal", "--json"))
    assert (rehearsal["finished"], rehearsal["simulated"], rehearsal["sample"]) == (216, True, True)
    assert json.loads(conceptmatch(data, "analyze", "demo", "--json"))["finished"] == 0


def test_the_demo_imports_torch_only_to_extract(tmp_path):
    script = (
        "import sys, studyapp.wsgi, studyapp.urls, studyapp.services.demo;"
        "sys.exit('torch' in sys.modules)"
    )
    env = environment(tmp_path, DJANGO_SETTINGS_MODULE="studyapp.settings")
    assert subprocess.run([sys.executable, "-c", script], env=env).returncode == 0
