import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import nets, planted

from extraction import cli
from extraction.data.samples import write_samples

LABELS = ("espresso", "egyptian_cat", "moped")


@pytest.fixture(autouse=True)
def _seeded_torch():
    """So that no test depends on which others ran before it."""
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def sample_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder, views=24, seed=0)
    shutil.rmtree(folder / "bell_cote")
    return folder


@pytest.fixture
def photos(sample_photos, tmp_path):
    """A copy that the test may change."""
    return Path(shutil.copytree(sample_photos, tmp_path / "photos"))


@pytest.fixture(scope="session")
def real_photos():
    if not (folder := os.environ.get("CONCEPTMATCH_TEST_PHOTOS")):
        pytest.skip("CONCEPTMATCH_TEST_PHOTOS is not set")
    return Path(folder)


@pytest.fixture
def arguments(photos, tmp_path):
    """Those of a quick `extract` on a small network of the user's own."""
    (tmp_path / "labels.txt").write_text("\n".join(LABELS))
    return [
        *("extract", str(photos), "--out", str(tmp_path / "out")),
        *("--cache", str(tmp_path / "cache"), "--labels", str(tmp_path / "labels.txt")),
        *("--model", f"{nets.__file__}:seeded", "--input-size", "96", "--craft-crop", "32"),
        *("--patches", "8", "--ranks", "3", "5", "--merge-above", "0.999"),
    ]


@pytest.fixture
def extract(arguments, capsys):
    """Runs the command, checks its exit status, and returns what it printed."""

    def run(*more, status=0):
        returned = cli.main([*arguments, *map(str, more)])
        output = "".join(capsys.readouterr())
        assert returned == status, output
        return output

    return run


@pytest.fixture
def contents():
    """The bytes of every file below a folder."""

    def read(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in files}

    return read


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    planted.write_photos(folder / "photos")
    (folder / "labels.txt").write_text("\n".join(planted.CLASSES))
    return planted.World(folder)


@pytest.fixture(scope="session")
def bundles(world):
    """The folder with each method's bundle of the planted world's apples."""
    return world.extract(world.folder / "bundles")


@pytest.fixture
def image(tmp_path):
    """A new apple of the planted world, and the cell of its red square."""
    picture, cells = planted.photo(np.random.default_rng(5), (1, 0.7, 0.7))
    picture.save(tmp_path / "new.png")
    return tmp_path / "new.png", cells[0]
