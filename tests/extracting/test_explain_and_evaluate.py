"""`explain` and `evaluate` as users call them, on a network whose one concept is known."""

import io
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from support import planted

import extraction
from extraction import Bundle, bundle, cli

METHODS = ("abc", "craft", "ice")


@dataclass
class World:
    folder: Path
    factory: str = "Colours"

    def run(self, *arguments, model=True):
        options = ["--cache", self.folder / "cache"]
        if model:
            options += ["--model", f"{planted.__file__}:{self.factory}", "--model-name", "net"]
            options += ["--labels", self.folder / "labels.txt", "--input-size", planted.SIDE]
        return cli.main(list(map(str, [*arguments, *options])))

    def extract(self, out, *more):
        ranks = ("--ranks", 3, 3, "--craft-rank", 3, "--ice-rank", 3, "--craft-crop", 16)
        chosen = ("--classes", "apple", "--method", *METHODS, "--patches", 12)
        assert not self.run("extract", self.folder / "photos", "--out", out, *ranks, *chosen, *more)
        return out / "net" / "apple"

    def evaluate(self, bundles, out, *more, status=0):
        options = ("--photos", self.folder / "photos", "--out", out, "--questions", 20)
        assert self.run("evaluate", bundles, *options, *more) == status
        return json.loads((out / "results.json").read_text())


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    planted.write_photos(folder / "photos")
    (folder / "labels.txt").write_text("\n".join(planted.CLASSES))
    return World(folder)


@pytest.fixture(scope="module")
def bundles(world):
    return world.extract(world.folder / "bundles")


@pytest.fixture(scope="module")
def results(world, bundles):
    return world.evaluate(bundles, world.folder / "report")


@pytest.fixture
def image(tmp_path):
    picture, cells = planted.photo(np.random.default_rng(5), (1, 0.7, 0.7))
    picture.save(tmp_path / "new.png")
    return tmp_path / "new.png", cells[0]


def colour_of(folder, name):
    loaded = bundle.load(folder)
    [concept] = [one for one in loaded.concepts if one.name == name]
    patches = [Image.open(io.BytesIO(loaded.files[patch.file])) for patch in concept.patches]
    return ("red", "green", "blue")[np.mean([np.mean(p, (0, 1)) for p in patches], 0).argmax()]


def lies_in(concept, cell):
    heat = np.array(concept["map"])
    return tuple(np.array(divmod(heat.argmax(), 12)) // 3) == cell


def test_the_planted_concept_ranks_first_and_removing_it_first_beats_chance(results):
    [found] = results["classes"]
    assert [one["measure"] for one in found["bundles"]] == ["visual-tcav", "sobol", "weight"]
    for one in found["bundles"]:
        first, second, _ = one["concepts"]
        assert colour_of(one["bundle"], first["name"]) == "red"
        assert first["importance"]["low"] > second["importance"]["high"]
        assert one["deletion"]["advantage"]["low"] > 0
        assert one["machine_player_percent"] > 50


def test_it_ranks_first_through_a_head_that_is_not_linear_too(world, tmp_path):
    bent = World(world.folder, "bent")
    results = bent.evaluate(bent.extract(tmp_path / "b"), tmp_path, "--max-images", 16)
    for one in results["classes"][0]["bundles"]:
        assert colour_of(one["bundle"], one["concepts"][0]["name"]) == "red"


def test_fitted_directions_have_more_faith_than_random_ones(results):
    for one in results["classes"][0]["bundles"]:
        held_out = one["held_out"]
        assert held_out["fitted"]["faith"] > max(0.9, held_out["random_directions"]["faith"] + 0.1)


def test_faith_is_never_measured_on_photos_that_the_fit_saw(world, results, tmp_path, monkeypatch):
    assert results["classes"][0]["unseen_photos"] == 0
    fitted_on, scored_on = set(), set()
    real_fit, real_features = (
        extraction.evaluating.fit_directions,
        extraction.evaluating.Engine.features,
    )

    def fit(method, engine, photos, *more):
        fitted_on.update(photos)
        return real_fit(method, engine, photos, *more)

    def features(engine, photos, *more, **options):
        scored_on.clear()
        scored_on.update(photos)
        return real_features(engine, photos, *more, **options)

    monkeypatch.setattr(extraction.evaluating, "fit_directions", fit)
    monkeypatch.setattr(extraction.evaluating.Engine, "features", features)
    [found] = world.evaluate(world.folder / "bundles/net/apple/craft", tmp_path)["classes"]
    assert found["bundles"][0]["held_out"]["refitted"]
    assert (len(fitted_on), len(scored_on), fitted_on & scored_on) == (24, 36, set())

    smaller = world.extract(tmp_path / "smaller", "--max-images", 20, "--method", "craft")
    [found] = world.evaluate(smaller, tmp_path)["classes"]
    assert not found["bundles"][0]["held_out"]["refitted"]
    seen = bundle.load(smaller / "craft").manifest.photos.values()
    assert (len(scored_on), {photo.checksum for photo in scored_on} & set(seen)) == (40, set())


def test_the_report_holds_all_it_shows_and_links_to_figures_that_exist(world, results):
    out = world.folder / "report"
    page = (out / "report.html").read_text()
    assert {source[:11] for source in re.findall(r'src="([^"]+)"', page)} == {"data:image/"}
    links = set(re.findall(r'href="(figures/[^"]+)"', page))
    assert links == {f"figures/{path.name}" for path in (out / "figures").iterdir()}
    assert len(links) == 2 * (4 + 2 + 3 * 3) + 3
    assert "not a human result" in page


def test_importances_travel_with_the_bundle_which_stays_up_to_date(world, bundles, results, capsys):
    measured = results["classes"][0]["bundles"][1]["concepts"][0]
    stored = bundle.load(bundles / "craft").importances["sobol"][measured["name"]]
    assert stored.mean == measured["importance"]["mean"]
    world.extract(world.folder / "bundles")
    assert capsys.readouterr().out.count("up to date") == 3


def test_the_same_command_gives_the_same_results(world, bundles, results, tmp_path):
    assert world.evaluate(bundles, tmp_path) == results


def test_a_bundle_from_another_tool_is_measured_and_a_broken_one_fails_alone(
    world, bundles, tmp_path
):
    ours = bundle.load(bundles / "craft")
    name = "<b>$x^$"
    concepts = [bundle.Concept(f"{name}{i}", one.patches) for i, one in enumerate(ours.concepts)]
    manifest = replace(ours.manifest, method="mine", concepts=concepts, run={}, photos={})
    files = {file: ours.files[file] for file in manifest.image_files()}
    Bundle(manifest, files).save(tmp_path / "in" / "mine")
    shutil.copytree(bundles / "ice", tmp_path / "in" / "broken")
    (tmp_path / "in" / "broken" / bundle.ARRAYS).write_bytes(b"no arrays")
    results = world.evaluate(tmp_path / "in", tmp_path / "out", status=1)
    [mine] = results["classes"][0]["bundles"]
    assert (mine["measure"], mine["held_out"]) == ("visual-tcav", None)
    assert colour_of(tmp_path / "in" / "mine", mine["concepts"][0]["name"]) == "red"
    assert "arrays.safetensors cannot be read" in results["failures"][0]
    assert name not in (tmp_path / "out" / "report.html").read_text()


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


def foreign(folder, out, **fields):
    """As another tool would write it: with an array, but no checksum and no components."""
    ours = bundle.load(folder)
    concepts = [bundle.Concept(one.name, one.patches) for one in ours.concepts]
    manifest = replace(
        ours.manifest, method="mine", concepts=concepts, run={}, dropped=[], **fields
    )
    Bundle(manifest, ours.files).save(out)


def test_bundles_of_one_model_are_measured_together_and_no_other_is_taken_for_it(
    world, bundles, tmp_path
):
    foreign(bundles / "abc", tmp_path / "in" / "a")
    foreign(bundles / "abc", tmp_path / "in" / "b", model="another")
    ours = bundle.load(bundles / "ice")
    for precision in ("bfloat16", "float32"):
        run = {**ours.manifest.run, "precision": precision}
        Bundle(replace(ours.manifest, run=run), ours.files).save(tmp_path / "in" / precision)
    results = world.evaluate(tmp_path / "in", tmp_path / "out", "--max-images", 16, status=1)
    [found] = results["classes"]
    assert [one["label"] for one in found["bundles"]] == ["MINE", "ICE", "ICE (2)"]
    assert "--model-name another" in results["failures"][0]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_another_classes_photos_are_doubted_and_change_no_bundle(world, bundles, results, tmp_path):
    shutil.copytree(world.folder / "photos" / "sea", tmp_path / "photos" / "apple")
    before = contents(shutil.copytree(bundles / "craft", tmp_path / "net" / "apple" / "craft"))
    wrong = ("--photos", tmp_path / "photos", "--max-images", 16)
    [found] = world.evaluate(tmp_path / "net", tmp_path / "out", *wrong)["classes"]
    assert "label is probably wrong" in found["bundles"][0]["notes"][0]
    assert contents(tmp_path / "net") == before
    assert world.run("extract", tmp_path / "photos", "--out", tmp_path, "--method", "craft") == 1
    assert contents(tmp_path / "net") == before


def test_a_bundle_that_fails_late_is_left_as_it_was(world, bundles, tmp_path):
    folder = shutil.copytree(bundles / "ice", tmp_path / "ice")
    (folder / bundle.IMPORTANCES).unlink(missing_ok=True)
    (folder / bundle.load(folder).concepts[0].prototypes[0]).write_bytes(b"no picture")
    before = contents(folder)
    options = ("--photos", world.folder / "photos", "--out", tmp_path / "out", "--max-images", 16)
    assert world.run("evaluate", folder, *options) == 1
    assert contents(folder) == before


def test_importances_of_other_concepts_are_not_kept(world, bundles, tmp_path):
    folder = shutil.copytree(bundles / "ice", tmp_path / "ice")
    stale = {"sobol": {"pear_0": {"mean": 1, "low": 1, "high": 1}}}
    (folder / bundle.IMPORTANCES).write_text(json.dumps(stale))
    world.evaluate(folder, tmp_path / "out", "--max-images", 16)
    assert list(bundle.load(folder).importances) == ["weight"]


@pytest.mark.parametrize("lost", ["report.html", ".figures.json"])
def test_a_new_report_removes_the_last_ones_figures_and_nothing_else(
    world, bundles, results, tmp_path, lost
):
    out = shutil.copytree(world.folder / "report", tmp_path / "out")
    (out / lost).unlink(missing_ok=True)
    shutil.copy(out / "figures" / "faith.pdf", out / "figures" / "for-the-paper.pdf")
    folder = shutil.copytree(bundles / "ice", tmp_path / "ice")
    world.evaluate(folder, out, "--max-images", 16)
    links = set(re.findall(r'href="figures/([^"]+)"', (out / "report.html").read_text()))
    assert {path.name for path in (out / "figures").iterdir()} == links | {"for-the-paper.pdf"}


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
