"""`explain` as users call it, on a network whose one concept is known."""

import json
import shutil

import numpy as np
import pytest
from msgspec import UNSET
from msgspec.structs import replace
from PIL import Image
from support import planted
from support.planted import World, colour_of

import extraction
from extraction import Bundle, ExtractionError, bundle

METHODS = ("abc", "craft", "ice")


def lies_in(concept, cell):
    heat = np.array(concept["map"])
    return tuple(np.array(divmod(heat.argmax(), 12)) // 3) == cell


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_explain_finds_the_planted_concept_in_a_new_image(world, bundles, image, tmp_path, method):
    path, red_cell = image
    assert not world.run("explain", bundles / method, path, "--out", tmp_path)
    found = json.loads((tmp_path / "new.explanation.json").read_text())
    assert found["classes"][0]["label"] == "apple"
    assert len(found["classes"]) == len(found["concepts"][0]["attributions"]) == 3
    assert colour_of(bundles / method, found["concepts"][0]["name"]) == "red"
    assert lies_in(found["concepts"][0], red_cell)
    with Image.open(tmp_path / "new.explanation.png") as figure:
        assert figure.width > 1000


def test_examples_collected_by_hand_explain_as_the_same_patches_in_a_bundle_do(
    world, bundles, image, tmp_path
):
    loaded = extraction.load(bundles / "craft")
    for concept in loaded.concepts:
        (tmp_path / "hand" / concept.name).mkdir(parents=True)
        for number, patch in enumerate(concept.patches):
            (tmp_path / "hand" / concept.name / f"{number}.jpg").write_bytes(
                loaded.files[patch.file]
            )
    model = extraction.Model(planted.Colours(), input_size=planted.SIDE)
    options = {"negatives": world.folder / "photos" / "sea", "cache": tmp_path / "cache"}
    by_hand = extraction.Explainer(tmp_path / "hand", model, **options).explain(image[0])
    saved = extraction.Explainer(loaded, model, visual_tcav=True, **options).explain(image[0])
    for ours, theirs in zip(by_hand.content["concepts"], saved.content["concepts"], strict=True):
        assert ours["name"] == theirs["name"]
        assert ours["attributions"] == pytest.approx(theirs["attributions"], abs=1e-5)
    assert lies_in(by_hand.content["concepts"][0], image[1])
    by_hand.save(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(extraction.ExtractionError, match="--negatives"):
        extraction.Explainer(tmp_path / "hand", model, cache=tmp_path / "cache")


def test_images_of_one_name_and_a_broken_one_lose_nothing(world, bundles, image, tmp_path, capsys):
    folder = tmp_path / "images"
    (folder / "sub").mkdir(parents=True)
    for name in ("a.png", "a-2.png", "sub/A.png"):
        shutil.copy(image[0], folder / name)
    (folder / "b.jpg").write_text("not an image")
    for _ in range(2):
        assert world.run("explain", bundles / "ice", folder, "--out", folder) == 1
        assert len(list(folder.glob("*.explanation.png"))) == 3
    assert "b.jpg: not an image" in capsys.readouterr().err
    assert (folder / "a.png").read_bytes() == image[0].read_bytes()


def test_a_bundle_explains_with_its_own_weights_only_and_never_names_code(
    world, bundles, image, tmp_path, capsys
):
    def error_of(folder, *more):
        assert world.run("explain", folder, image[0], "--out", tmp_path, *more, model=False) == 1
        return capsys.readouterr().err

    assert "Give the --model and --weights" in error_of(bundles / "ice")
    assert "has other weights" in error_of(bundles / "ice", "--model", "resnet18")
    assert "holds 3 bundles" in error_of(bundles)
    assert "layer is relu, not conv" in error_of(bundles / "ice", "--layer", "conv")
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    ours = bundle.load(bundles / "ice")
    run = {**ours.manifest.run, "weights": f"{tmp_path}/code.py:build"}
    Bundle(replace(ours.manifest, run=run), ours.files).save(tmp_path / "crafted")
    assert "Give the --model" in error_of(tmp_path / "crafted")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_pretrained_models_bundle_needs_nothing_else(sample_photos, tmp_path):
    method = extraction.Abc(ranks=(3, 3), patches=5)
    options = {"negatives": sample_photos / "moped", "cache": tmp_path / "first"}
    extraction.fit(sample_photos / "espresso", method, "resnet18", **options).save(tmp_path / "b")
    explainer = extraction.Explainer(tmp_path / "b", cache=tmp_path / "second")
    cup, cat = (
        explainer.explain(sample_photos / name / "view-003.jpg").content
        for name in ("espresso", "egyptian_cat")
    )
    assert cup["classes"][0]["label"] == "espresso"
    assert cup["concepts"][0]["attributions"][0] > 5 * cat["concepts"][0]["attributions"][0]


@pytest.mark.parametrize("factory", ["Viewing", "UntraceableViewing"])
def test_a_network_that_flattens_with_view_extracts_and_explains(world, image, tmp_path, factory):
    viewing = World(world.folder, factory)
    folder = viewing.extract(tmp_path / "b", "--method", "craft", "--max-images", 20) / "craft"
    assert not viewing.run("explain", folder, image[0], "--out", tmp_path)
    found = json.loads((tmp_path / "new.explanation.json").read_text())
    assert colour_of(folder, found["concepts"][0]["name"]) == "red"


def test_an_explanations_figures_always_show_the_numbers_beside_them(
    world, bundles, image, tmp_path
):
    def formats_after(method, kind):
        out = tmp_path / "out"
        assert not world.run("explain", bundles / method, image[0], "--out", out, "--format", kind)
        return sorted(path.suffix for path in out.iterdir())

    assert formats_after("ice", "svg") == [".json", ".svg"]
    assert formats_after("ice", "pdf") == [".json", ".pdf", ".svg"]
    assert formats_after("craft", "png") == [".json", ".png"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"explainer": "shapley"}, "explainer is 'shapley', and not one of"),
        ({"dictionary": "sparse"}, "dictionary 'sparse', and no installed method"),
    ],
)
def test_an_unknown_explainer_or_dictionary_is_refused_rather_than_guessed(
    world, bundles, fields, message
):
    ours = bundle.load(bundles / "craft")
    unknown = Bundle(replace(ours.manifest, **fields), ours.files)
    with pytest.raises(ExtractionError, match=message):
        extraction.Explainer(unknown, planted.Colours(), cache=world.folder / "cache")


def test_another_tools_bundle_called_craft_is_explained_whatever_its_parameters(
    world, bundles, image
):
    ours = bundle.load(bundles / "craft")
    unset = dict.fromkeys(["algorithm", "dictionary", "explainer"], UNSET)
    manifest = replace(ours.manifest, run={"parameters": {"rank": "auto"}}, **unset)
    model = extraction.Model(planted.Colours(), input_size=planted.SIDE)
    theirs, expected = (
        extraction.Explainer(concepts, model, cache=world.folder / "cache").explain(image[0])
        for concepts in (Bundle(manifest, ours.files), ours)
    )
    assert theirs.content == expected.content
