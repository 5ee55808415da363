"""Adding a method as docs/development.md says: one new file, and no other change."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import extraction
from extraction import bundle, cli
from extraction.methods import registry

MANUAL = Path(__file__).parents[3] / "docs" / "development.md"
RUN_COMMANDS = """
import json, sys
from extraction.cli import main
sys.exit(any(main(arguments) for arguments in json.loads(sys.argv[1])))
"""
OWN_DICTIONARY = """
from extraction.dictionaries.interface import Dictionary

class Nothing(Dictionary):
    name = "nothing"

    def encode(self, vectors):
        return 0 * vectors @ self.directions

@dataclass(frozen=True)
class Blind(Quarters):
    name = "blind"

    def dictionary(self, cut):
        return Nothing
"""


@dataclass
class Recipe:
    file: str
    code: str
    commands: list[list[str]]


@pytest.fixture(scope="module")
def recipe():
    section = MANUAL.read_text().partition("## Adding a method")[2]
    file = re.search(r"`(extraction/methods/\w+\.py)`", section)[1]
    code, commands = re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)[:2]
    lines = [line.removeprefix("python -m extraction") for line in commands.splitlines()]
    return Recipe(file, code, [shlex.split(line) for line in lines])


@pytest.fixture
def add_file(tmp_path, monkeypatch):
    """Puts a file among the methods, for one test."""
    folder = tmp_path / "methods"
    folder.mkdir()
    monkeypatch.setattr(extraction.methods, "__path__", [*extraction.methods.__path__, str(folder)])
    registry.all_methods.cache_clear()
    yield (folder / "guest.py").write_text
    sys.modules.pop("extraction.methods.guest", None)
    registry.all_methods.cache_clear()


@pytest.mark.slow
def test_the_manuals_recipe_gives_a_bundle_an_explanation_and_a_faith_score(recipe, tmp_path):
    shutil.copytree(Path(extraction.__file__).parent, tmp_path / "extraction")
    (tmp_path / recipe.file).write_text(recipe.code)
    cache = ["--cache", str(tmp_path / "cache")]
    commands = [recipe.commands[0], *(command + cache for command in recipe.commands[1:])]
    done = subprocess.run(
        [sys.executable, "-c", RUN_COMMANDS, json.dumps(commands)],
        cwd=tmp_path,  # so that it imports the copy
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    [folder] = bundle.find(tmp_path / "bundles")
    made = bundle.load(folder)
    assert (made.manifest.method, len(made.concepts)) == ("quarters", 3)
    [explanation] = (tmp_path / "explanations").glob("*.json")
    explained = json.loads(explanation.read_text())
    assert explained["measure"] == "sobol"
    assert sum(concept["attributions"][0] for concept in explained["concepts"]) == pytest.approx(1)
    [result] = json.loads((tmp_path / "report" / "results.json").read_text())["classes"]
    held_out = result["bundles"][0]["held_out"]
    assert held_out["refitted"]
    assert held_out["fitted"]["faith"] > held_out["random_directions"]["faith"]


@pytest.mark.slow
def test_a_methods_own_dictionary_encodes_for_every_measure(recipe, add_file, world, tmp_path):
    add_file(recipe.code + OWN_DICTIONARY)
    options = ("--method", "blind", "quarters", "--max-images", 20, "--patches", 5)
    folder = world.extract(tmp_path / "bundles", *options)
    [result] = world.evaluate(folder, tmp_path / "report", "--max-images", 16)["classes"]
    blind, quarters = result["bundles"]
    assert {concept["importance"]["mean"] for concept in blind["concepts"]} == {0}
    assert blind["held_out"]["fitted"]["fidelity"] == 0
    assert quarters["held_out"]["fitted"]["fidelity"] > 0.9


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("@dataclass(frozen=True)\n", "", "needs @dataclass"),
        ("def fit(", "def find(", "needs a `fit`"),
        ('"quarters"', '"My Method"', "needs a `name`"),
        ('"quarters"', '"craft"', "both call a method craft"),
        ('"sobol"', '"shapley"', "needs an `explainer` among"),
        ("rank: int", "rank: list", "rank of the method quarters must be a bool, int"),
        ('"how many concepts"', '"", flag="--seed"', "needs another flag"),
    ],
)
def test_a_slip_in_the_file_is_named_at_once(recipe, add_file, capsys, right, wrong, message):
    add_file(recipe.code.replace(right, wrong, 1))
    assert cli.main(["extract", "--help"]) == 1
    assert message in capsys.readouterr().err
