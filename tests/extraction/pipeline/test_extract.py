"""The `extract` command and `fit`, as users call them."""

import io
import os
import shutil
import warnings

import numpy as np
import pytest
import torch
from msgspec import UNSET
from msgspec.structs import replace
from PIL import Image
from support import nets

import extraction
from extraction import Bundle, bundle
from extraction.inference.trunk import Trunk

CAT = ("--classes", "egyptian_cat")


@pytest.fixture
def passes(monkeypatch):
    """How many images each pass through the network has had."""
    sizes = []
    real = Trunk._forward

    def counted(trunk, images, *more):
        sizes.append(len(images))
        return real(trunk, images, *more)

    monkeypatch.setattr(Trunk, "_forward", counted)
    return sizes


@pytest.mark.slow
def test_every_class_gets_a_bundle_of_each_method_that_describes_its_patches(
    extract, photos, tmp_path
):
    extract()
    folders = bundle.find(tmp_path / "out")
    assert [folder.parts[-2:] for folder in folders] == [
        (name, method)
        for name in ("egyptian_cat", "espresso", "moped")
        for method in ("abc", "craft")
    ]
    for loaded in map(bundle.load, folders[:2]):
        manifest = loaded.manifest
        assert (manifest.class_index, manifest.layer, len(manifest.photos)) == (1, "relu", 24)
        assert (manifest.run["seed"], manifest.run["precision"]) == (0, "float32")
        for concept in loaded.concepts:
            scores = [patch.score for patch in concept.patches]
            assert scores == sorted(scores, reverse=True)
            patch = concept.patches[0]
            with Image.open(photos / patch.source) as source:
                expected = np.asarray(source.crop(patch.box), float)
            assert np.abs(Image.open(io.BytesIO(loaded.files[patch.file])) - expected).mean() < 3
    abc = bundle.load(folders[0]).manifest
    by_rank = abc.diagnostics["coherence_by_rank"]
    assert (list(by_rank), abc.run["negatives"]) == (["3", "4", "5"], 48)
    assert str(abc.diagnostics["rank"]) == max(by_rank, key=by_rank.get)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_on_any_number_of_cores(extract, tmp_path, contents):
    options = (*CAT, "--max-images", 18)
    extract(*options)
    cores = torch.get_num_threads()
    torch.set_num_threads(cores + 1)
    try:
        extract(*options, "--out", tmp_path / "again", "--cache", tmp_path / "cold")
    finally:
        torch.set_num_threads(cores)
    assert contents(tmp_path / "again") == contents(tmp_path / "out")
    extract(*options, "--out", tmp_path / "other", "--seed", 1)
    first, other = (bundle.load(bundle.find(tmp_path / name)[0]) for name in ("out", "other"))
    assert first.manifest.photos != other.manifest.photos


@pytest.mark.slow
def test_a_repeat_and_new_thresholds_or_ranks_need_no_network_pass(extract, passes):
    extract(*CAT)
    assert sum(passes) > 24 * 9
    passes.clear()
    assert extract(*CAT).count("up to date") == 2
    output = extract(*CAT, "--ranks", 4, 6, "--min-coherence", 0.6, "--craft-rank", 4)
    assert (output.count("; replaced"), passes) == (2, [])


def test_the_cache_follows_a_photos_content_and_not_its_name(extract, photos, passes):
    extract(*CAT, "--method", "craft")
    passes.clear()
    folder = photos / "egyptian_cat"
    (folder / "view-000.jpg").rename(folder / "renamed.jpg")
    extract(*CAT, "--method", "craft")
    assert passes == []
    shutil.copy(photos / "moped" / "view-001.jpg", folder / "view-001.jpg")
    extract(*CAT, "--method", "craft")
    assert sum(passes) == 9  # one photo's crops


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_bundle(extract, tmp_path, passes, contents):
    extract(*CAT)
    whole, expected = sum(passes), contents(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    entries = sorted(tmp_path.glob("cache/*/*"))
    for entry in entries[::3]:
        entry.unlink()
    for entry in entries[1::9]:
        entry.write_bytes(entry.read_bytes()[:-3])
    passes.clear()
    extract(*CAT)
    assert 0 < sum(passes) < 0.7 * whole
    assert contents(tmp_path / "out") == expected


@pytest.mark.slow
def test_damage_to_every_section_of_the_cache_changes_no_bundle(extract, tmp_path, contents):
    options = (*CAT, "--method", "abc", "craft", "ice", "--ice-rank", 3)
    extract(*options)
    for section in (tmp_path / "cache").iterdir():
        zeroed, swapped, donor, *_ = sorted(section.iterdir())
        zeroed.write_bytes(zeroed.read_bytes()[:-8] + bytes(8))
        shutil.copy(donor, swapped)
    extract(*options, "--out", tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "out")


def test_one_failed_class_does_not_stop_the_rest(extract, photos, tmp_path):
    (photos / "moped").rename(photos / "mopde")
    for path in sorted((photos / "egyptian_cat").iterdir())[5:]:
        path.unlink()
    output = extract("--method", "craft", status=1)
    assert "'mopde' is not a class of this network. The nearest are: 2 (moped)" in output
    assert "Too few photos" in output
    assert [folder.parent.name for folder in bundle.find(tmp_path / "out")] == ["espresso"]


@pytest.mark.slow
def test_broken_files_and_duplicates_are_counted_and_named_once(extract, photos, tmp_path):
    folder = photos / "egyptian_cat"
    (folder / "notes.txt").write_text("cats")
    (folder / ".DS_Store").write_text("litter")
    shutil.copy(folder / "view-003.jpg", folder / "twin.jpg")
    (folder / "view-004.jpg").rename(folder / os.fsdecode(b"caf\xe9.jpg"))
    output = extract(*CAT)
    assert output.count("Skipped 2 of the photos in") == 1
    assert all(text in output for text in ("notes.txt: not an image", "twin.jpg", "view-003.jpg"))
    assert len(bundle.load(bundle.find(tmp_path / "out")[0]).manifest.photos) == 24


@pytest.mark.slow
def test_negatives_never_come_from_the_class_itself_or_from_the_output(
    extract, photos, monkeypatch
):
    out = ("--out", photos / "results" / "first", "--method", "abc")
    extract(*out)
    assert extract(*out).count("up to date") == 3
    monkeypatch.chdir(photos.parent)
    options = {"negatives": "photos", "max_images": 16, "label": 0, "cache": "cache"}
    shutil.rmtree(photos / "results")
    model = extraction.Model(nets.seeded(), input_size=64)
    with warnings.catch_warnings(action="ignore"):
        result = extraction.fit("photos/moped", "abc", model, **options)
    assert result.manifest.run["negatives"] == 48


@pytest.mark.slow
def test_only_abc_needs_negatives(extract, photos, tmp_path):
    shutil.rmtree(photos / "espresso")
    (photos / "moped").rename(tmp_path / "elsewhere")
    assert "--negatives" in extract(status=1)
    assert [folder.name for folder in bundle.find(tmp_path / "out")] == ["craft"]
    extract("--negatives", tmp_path / "elsewhere")
    assert len(bundle.find(tmp_path / "out")) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--min-coherence", 1), "No concept survived"),
        (("--classes", "zebra"), "No folder holds the class 'zebra'"),
        (("--max-images", 3), "number of photos must be from 16"),
        (("--ranks", 9, 4), "highest rank must be from 9"),
        (("--negatives", "absent"), "absent is not a folder"),
        (("--cache", __file__), "Cannot write to the cache"),
    ],
)
def test_a_problem_is_named_and_leaves_no_bundle(extract, tmp_path, options, message):
    assert message in extract(*CAT, "--method", "abc", *options, status=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_label_that_the_network_does_not_see_is_doubted(sample_photos, tmp_path):
    method = extraction.Craft(crop=224, rank=2, patches=4)
    with pytest.warns(UserWarning, match=r"probably wrong.*497 \(church.*0 of 24.*967 \(espresso"):
        extraction.fit(
            sample_photos / "espresso", method, "resnet18", label="church", cache=tmp_path
        )


@pytest.mark.filterwarnings("ignore:The label is probably wrong")
def test_fit_save_and_load_with_the_users_own_module(sample_photos, tmp_path):
    module = nets.seeded().train()
    model = extraction.Model(module, layer="stem", labels=["a", "b", "c"], input_size=64)
    method = extraction.Abc(ranks=(3, 4), patches=6)
    negatives = sample_photos / "espresso"
    result = extraction.fit(
        sample_photos / "moped", method, model, negatives=negatives, label="c", cache=tmp_path
    )
    result.save(tmp_path / "mine")
    assert extraction.load(tmp_path / "mine") == result
    assert (result.manifest.model, result.manifest.layer, result.manifest.class_index) == (
        "Residual",
        "stem",
        2,
    )
    assert module.training
    assert all(parameter.requires_grad for parameter in module.parameters())


def test_a_released_bundle_is_up_to_date_and_one_with_an_empty_file_is_made_again(
    extract, tmp_path, contents
):
    options = (*CAT, "--method", "craft")
    extract(*options)
    [folder] = bundle.find(tmp_path / "out")
    made, expected = bundle.load(folder), contents(folder)
    released = replace(made.manifest, algorithm=UNSET, dictionary=UNSET, explainer=UNSET)
    Bundle(released, made.files).save(folder)
    assert "up to date" in extract(*options)
    (folder / made.concepts[0].patches[0].file).write_bytes(b"")
    assert "replaced" in extract(*options)
    assert contents(folder) == expected
