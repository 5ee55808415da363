"""A guest's method, directions, boxes or folders, as docs/own-method.md says."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import planted

import extraction
from extraction import BundleError, ExtractionError, bundle, cli
from extraction.methods.given import read_directions

MANUAL = (Path(__file__).parents[3] / "docs" / "own-method.md").read_text()
CODE, COMMANDS = re.findall(r"```\w*\n(.*?)```", MANUAL, re.DOTALL)[:2]
OPTIONS = ("--kmeans-count", 4, "--max-images", 20, "--patches", 5)


@pytest.fixture
def guest(tmp_path):
    """Writes the manual's file, with some text replaced, and returns its --method."""

    def write(right="", wrong=""):
        (tmp_path / "kmeans.py").write_text(CODE.replace(right, wrong, 1))
        return f"{tmp_path}/kmeans.py:Clusters"

    return write


@pytest.mark.slow
def test_the_manuals_thirty_lines_give_a_bundle_an_explanation_and_every_measure(
    guest, tmp_path, monkeypatch
):
    assert len(CODE.splitlines()) <= 30
    guest()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for line in COMMANDS.splitlines():
        assert cli.main(shlex.split(line.removeprefix("python -m extraction"))) == 0

    [folder] = bundle.find("bundles")
    made = bundle.load(folder)
    assert (made.manifest.method, made.manifest.dictionary) == ("kmeans", "one-centre")
    assert str(tmp_path) not in (folder / "manifest.json").read_text()
    [explanation] = Path("explanations").glob("*.json")
    concepts = json.loads(explanation.read_text())["concepts"]
    assert sum(concept["attributions"][0] for concept in concepts) == pytest.approx(1)
    # Its own encoder gives each position to one concept alone.
    assert (np.array([concept["map"] for concept in concepts]) > 0).sum(0).max() == 1
    [result] = json.loads(Path("report/results.json").read_text())["classes"][0]["bundles"]
    assert result["held_out"]["refitted"]
    assert result["held_out"]["fitted"]["faith"] > result["held_out"]["random_directions"]["faith"]


def test_an_edit_is_noticed_and_a_bundle_alone_runs_no_code(guest, world, image, tmp_path, capsys):
    def extract(method):
        folder = world.extract(tmp_path / "out", "--method", method, *OPTIONS)
        return folder / "kmeans", "".join(capsys.readouterr())

    folder, _ = extract(guest())
    assert "up to date" in extract(guest())[1]
    assert "replaced a bundle that differed in its code_sha256" in extract(guest("5000", "900"))[1]
    assert world.run("explain", folder, image[0], "--out", tmp_path / "explained") == 1
    assert "Give the --method FILE.py:CLASS" in capsys.readouterr().err


def test_an_installed_package_is_found_by_its_entry_point(world, image, tmp_path, monkeypatch):
    (tmp_path / "guest_package.py").write_text(CODE)
    metadata = tmp_path / "guest_package-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: guest-package\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[conceptmatch.methods]\nkmeans = guest_package:Clusters\nbroken = absent:Method\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    folder = world.extract(tmp_path / "out", "--method", "kmeans", *OPTIONS)
    assert world.run("explain", folder / "kmeans", image[0], "--out", tmp_path / "explained") == 0


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("@dataclass(frozen=True)\n", "", "needs @dataclass"),
        ("def fit(", "def find(", "needs a `fit`"),
        ('"kmeans"', '"My Method"', "needs a `name`"),
        ('"kmeans"', '"craft"', "craft is taken"),
        ('"sobol"', '"shapley"', "needs an `explainer` among"),
        ("count: int", "count: list", "count of the method kmeans must be a bool, int"),
        ('"how many concepts"', '"", flag="--seed"', "needs another flag"),
        ("(Method)", "", "must be a subclass of extraction.Method"),
        ("import KMeans", "import (", "SyntaxError"),
        ("return data.show", "data.show", "returned a NoneType, and not a FitResult"),
        ("centers_,", "centers_.T,", r"must have the shape \(concepts, 12\)"),
    ],
)
def test_a_slip_in_the_file_is_named(guest, world, tmp_path, capsys, right, wrong, message):
    options = ("--classes", "apple", "--method", guest(right, wrong), "--max-images", 16)
    assert world.run("extract", world.folder / "photos", "--out", tmp_path, *options) == 1
    assert re.search(message, capsys.readouterr().err)


def test_two_settings_stand_side_by_side_and_a_replacement_is_told(world, tmp_path, capsys):
    small = ("--method", "ice", "--max-images", 16)
    world.extract(tmp_path, *small)
    folder = world.extract(tmp_path, *small, "--ice-rank", 2, "--name", "ICE-r2")
    named = bundle.load(folder / "ice-r2").manifest
    assert (named.method, named.algorithm, len(named.concepts)) == ("ice-r2", "ice", 2)
    assert "replaced" not in "".join(capsys.readouterr())
    world.extract(tmp_path, *small, "--ice-rank", 2)
    assert "This replaced a bundle made with rank 3" in capsys.readouterr().err
    for wrong in (
        ("--name", "a"),
        ("--method", "ice", "--name", "../a"),
        (*small, "--name", "abc"),
    ):
        assert world.run("extract", world.folder / "photos", "--out", tmp_path, *wrong) == 1


def test_given_directions_are_read_as_people_save_them(tmp_path):
    rows = torch.randn(5, 12)
    np.save(tmp_path / "columns.npy", rows.T.double().numpy())
    np.savez(tmp_path / "both.npz", W_enc=rows.T.numpy() * 2, W_dec=rows.numpy())
    torch.save(rows, tmp_path / "bare.pt")
    autoencoder = {"encoder.weight": rows * 2, "decoder.weight": rows.T, "decoder.bias": rows[0]}
    torch.save({"state_dict": autoencoder}, tmp_path / "sae.ckpt")
    for file in tmp_path.iterdir():
        np.testing.assert_array_equal(read_directions(file, 12), rows)
    with pytest.raises(ExtractionError, match=r"holds \(5, 12\).*\(concepts, 7\)"):
        read_directions(tmp_path / "bare.pt", 7)


def boxes_by_colour(world):
    """The planted squares of the first apples."""
    rng, concepts = np.random.default_rng(0), {"red": [], "green": [], "blue": []}
    for number in range(20):
        _, cells = planted.photo(rng, (1, 0.7, 0.7))
        for boxes, (row, column) in zip(concepts.values(), cells, strict=True):
            box = np.array([column, row, column + 1, row + 1]) * planted.SQUARE
            boxes.append((world.folder / "photos" / "apple" / f"{number}.png", box))
    return concepts


@pytest.mark.slow
def test_boxes_and_plain_folders_are_measured_beside_each_other(world, tmp_path):
    concepts = boxes_by_colour(world)
    extraction.write_bundle(
        tmp_path / "in" / "boxes",
        concepts,
        method="boxes",
        class_name="apple",
        model="net",
        layer="relu",
        directions=np.load(world.directions_file()),
    )
    for name, boxes in concepts.items():
        folder = tmp_path / "in" / "My Method" / "apple" / name
        folder.mkdir(parents=True)
        for path, box in boxes:
            Image.open(path).crop(box.tolist()).save(folder / path.name)
    before = sorted((tmp_path / "in" / "My Method").rglob("*"))

    [result] = world.evaluate(tmp_path / "in", tmp_path / "report", "--max-images", 36)["classes"]
    boxes, plain = result["bundles"]
    assert (boxes["measure"], plain["measure"], plain["method"]) == (
        "sobol",
        "visual-tcav",
        "my-method",
    )
    for measured in (boxes, plain):
        assert measured["concepts"][0]["name"] == "red"
        assert min(concept["coherence"] for concept in measured["concepts"]) > 0.9
        assert measured["colour_player_percent"] > 90
    assert boxes["held_out"]["fitted"]["fidelity"] > 0.9
    assert sorted((tmp_path / "in" / "My Method").rglob("*")) == before


@pytest.mark.parametrize(
    ("box", "method", "message"),
    [
        ((0, 0, 97, 10), "mine", "within .*0.png, which is 96 x 96"),
        ((0.1, 0.1, 0.9, 0.9), "mine", "in pixels"),
        ((0, 0, 9, 9), "My Method", "lower-case letters, digits and hyphens"),
    ],
)
def test_the_writer_names_what_is_wrong(world, tmp_path, box, method, message):
    concepts = {"a": [(world.folder / "photos" / "apple" / "0.png", box)]}
    with pytest.raises(BundleError, match=message):
        extraction.write_bundle(tmp_path / "out", concepts, method=method, class_name="apple")
    assert not (tmp_path / "out").exists()
