import csv
import io
import json
import os
import re
import secrets
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.test import Client
from support.bundles import colour_of, write_bundles

from studyapp.importers.preparing import prepare
from studyapp.models import Account, Study

PREPARED = {}


def prepare_once(source):
    """Most tests import the same bundles. Their tiles are made again if a test has changed any."""
    prepared, files = PREPARED.get(source.folder, (None, {}))
    if prepared is None or any(stamp_of(path) != stamp for path, stamp in files.items()):
        prepared = prepare(source)
        tiles = {name for pair in prepared.tiles.values() for name in (pair.tile, pair.square_tile)}
        paths = [settings.TILE_DIR / f"{name}.jpg" for name in tiles]
        PREPARED[source.folder] = prepared, {path: stamp_of(path) for path in paths}
    return prepared


def stamp_of(path):
    return path.exists() and path.stat().st_mtime_ns


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    return write_bundles(tmp_path_factory.mktemp("bundles"))


@pytest.fixture
def command():
    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=output)
        return output.getvalue()

    return run


@pytest.fixture
def import_quickly(db, command, monkeypatch):
    def run(folder):
        with monkeypatch.context() as patch:
            patch.setattr("studyapp.services.importing.prepare", prepare_once)
            command("import_concepts", folder)

    return run


@pytest.fixture
def imported(import_quickly, bundles):
    import_quickly(bundles)


@pytest.fixture(scope="session")
def evaluated_bundles(tmp_path_factory):
    """Three methods on one network, and one of them on another layer and another network too."""
    folder, small = tmp_path_factory.mktemp("evaluated"), {"concepts": 4, "patches": 16}
    write_bundles(folder / "usual", ("abc", "craft", "craft-r25"), evaluated=True, **small)
    write_bundles(folder / "layer", ["craft"], layer="Mixed_3", evaluated=True, **small)
    write_bundles(
        folder / "vit", ["craft"], ["Church", "Daisy"], model="ViT-S", layer="blocks.10", **small
    )
    return folder


@pytest.fixture
def evaluated(import_quickly, evaluated_bundles):
    import_quickly(evaluated_bundles)


@pytest.fixture
def analyze(command):
    return lambda *arguments: json.loads(command("analyze", *arguments, "--json"))


@pytest.fixture
def export(command, tmp_path):
    """Exports one file of a study, and gives its rows or its text."""

    def exported(slug, name):
        command("export", slug, "--out", tmp_path / slug, "--only", name)
        with (tmp_path / slug / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file)) if name.endswith(".csv") else file.read()

    return exported


@pytest.fixture(
    params=[("Rscript", "recompute.R"), (sys.executable, "recompute.py")], ids=["R", "py"]
)
def script(request):
    """The program that runs an exported script, and that script's name."""
    if not shutil.which(request.param[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("R is not installed")
    return request.param


@pytest.fixture
def study(imported, command):
    command("create_study", "pilot")
    command("publish_study", "pilot")
    return Study.objects.get(slug="pilot")


class Player:
    """Plays over HTTP without cookies, and knows only what the pages show."""

    def __init__(self, slug="pilot", entry=None, query="", version=1, **ticks):
        consent = {"entry": entry or secrets.token_urlsafe(16), "version": version, **ticks}
        self.response = self.request("post", f"/s/{slug}/{query}", consent)
        self.link = self.response.get("Location")

    def request(self, verb, path, data=None):
        return getattr(Client(enforce_csrf_checks=True), verb)(path, data)

    def post(self, action, **data):
        return self.request("post", f"{self.link}{action}/", data)

    def page(self):
        return self.request("get", self.link).text

    def begin(self, **profile):
        self.post("about", **{"is_expert": "yes", **profile})
        self.post("begin")
        return self

    def right_and_wrong(self):
        """The current question's groups: the example's colour first."""
        tiles = re.findall(r'src="(/tiles/[^"]+)"', self.page())
        example, *groups = (colour_of(self.request("get", tiles[i]).content) for i in (0, 1, 6, 11))
        return sorted((1, 2, 3), key=lambda number: groups[number - 1] != example)

    def answer(self, *choices, response_ms=1500):
        """Ticks by rightness: 0 is the right group, 1 and 2 the wrong ones."""
        page = self.page()
        step = re.search(r'name="step" value="(\d+)"', page)[1]
        if asked := re.search(r"tick group (\d)", page):
            groups = sorted((1, 2, 3), key=lambda number: number != int(asked[1]))
        else:
            groups = self.right_and_wrong()
        return self.post(
            "answer", step=step, group=[groups[i] for i in choices], response_ms=response_ms
        )

    def play(self, *choices, count=42):
        for _ in range(count):
            self.answer(*choices)
        return self


@pytest.fixture
def new_player(study):
    return Player


@pytest.fixture
def published(imported, command):
    """Publishes a short study, `small`, with these options."""

    def publish(*options):
        command("create_study", "small", "--questions", 4, "--pool", 12, *options)
        command("publish_study", "small")
        return Study.objects.get(slug="small")

    return publish


@pytest.fixture
def join():
    return lambda query="", **options: Player("small", query=query, **options)


@pytest.fixture
def signed_in(db):
    """A client for a new account, which is a member of these studies."""

    def client_of(role, *studies):
        account = Account.objects.create(username=f"{role}{Account.objects.count()}", role=role)
        account.studies.set(studies)
        client = Client()
        client.force_login(account, "django.contrib.auth.backends.ModelBackend")
        client.account = account
        return client

    return client_of


@pytest.fixture
def recruit(published, signed_in):
    """Publishes `small` with these recruiting settings, and returns its researcher's client."""

    def set_up(**fields):
        researcher = signed_in("researcher", published())
        response = researcher.post("/studies/small/recruiting/", {"recruiter": "link", **fields})
        assert response.status_code == 302
        return researcher

    return set_up


@pytest.fixture
def at_once():
    def run_all(function, arguments):
        def run(argument):
            try:
                return function(argument)
            finally:
                connection.close()

        with ThreadPoolExecutor(len(arguments)) as pool:
            return list(pool.map(run, arguments))

    return run_all
