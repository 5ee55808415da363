"""`evaluate` as users call it, on a network whose one concept is known."""

import json
import re
import shutil

import pytest
from msgspec import UNSET
from msgspec.structs import replace
from support import planted
from support.planted import World, colour_of

import extraction
from extraction import Bundle, bundle
from extraction.inference.engine import Engine

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(world, bundles):
    return world.evaluate(bundles, world.folder / "report")


def test_the_planted_concept_ranks_first_and_removing_it_first_beats_chance(results):
    [found] = results["classes"]
    assert [result["measure"] for result in found["bundles"]] == ["visual-tcav", "sobol", "weight"]
    for result in found["bundles"]:
        first, second, _ = result["concepts"]
        assert colour_of(result["bundle"], first["name"]) == "red"
        assert first["importance"]["low"] > second["importance"]["high"]
        assert result["deletion"]["advantage"]["low"] > 0
        assert result["machine_player_percent"] > 50


def test_it_ranks_first_through_a_head_that_is_not_linear_too(world, tmp_path):
    bent = World(world.folder, "bent")
    results = bent.evaluate(bent.extract(tmp_path / "b"), tmp_path, "--max-images", 16)
    for result in results["classes"][0]["bundles"]:
        assert colour_of(result["bundle"], result["concepts"][0]["name"]) == "red"


def test_fitted_directions_have_more_faith_than_random_ones(results):
    for result in results["classes"][0]["bundles"]:
        held_out = result["held_out"]
        assert held_out["fitted"]["faith"] > max(0.9, held_out["random_directions"]["faith"] + 0.1)


def test_faith_is_never_measured_on_photos_that_the_fit_saw(world, results, tmp_path, monkeypatch):
    assert results["classes"][0]["unseen_photos"] == 0
    fitted_on, scored_on = set(), set()
    real_fit, real_activations = extraction.Craft.fit, Engine.activations

    def fit(method, data):
        fitted_on.update(data.photos)
        return real_fit(method, data)

    def activations(engine, photos, **options):
        scored_on.clear()
        scored_on.update(photos)
        return real_activations(engine, photos, **options)

    monkeypatch.setattr(extraction.Craft, "fit", fit)
    monkeypatch.setattr(Engine, "activations", activations)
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
    assert len(links) == 2 * (4 + 3 + 3 * 3) + 3
    assert "none of this is a human result" in " ".join(page.split())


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
    concepts = [
        bundle.Concept(f"{name}{i}", concept.patches) for i, concept in enumerate(ours.concepts)
    ]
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


def foreign(folder, out, **fields):
    """As another tool would write it: with an array, but no checksum and no components."""
    ours = bundle.load(folder)
    concepts = [bundle.Concept(concept.name, concept.patches) for concept in ours.concepts]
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
    assert [result["label"] for result in found["bundles"]] == ["mine", "ICE", "ICE (2)"]
    assert "--model-name another" in results["failures"][0]


def test_another_classes_photos_are_doubted_and_change_no_bundle(
    world, bundles, results, tmp_path, contents
):
    shutil.copytree(world.folder / "photos" / "sea", tmp_path / "photos" / "apple")
    shutil.copytree(bundles / "craft", tmp_path / "net" / "apple" / "craft")
    before = contents(tmp_path / "net")
    wrong = ("--photos", tmp_path / "photos", "--max-images", 16)
    [found] = world.evaluate(tmp_path / "net", tmp_path / "out", *wrong)["classes"]
    assert "label is probably wrong" in found["bundles"][0]["notes"][0]
    assert contents(tmp_path / "net") == before
    assert world.run("extract", tmp_path / "photos", "--out", tmp_path, "--method", "craft") == 1
    assert contents(tmp_path / "net") == before


def test_a_bundle_that_fails_late_is_left_as_it_was(world, bundles, tmp_path, contents):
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


def as_released(manifest):
    """Without the fields that the first release did not write."""
    return replace(manifest, algorithm=UNSET, dictionary=UNSET, explainer=UNSET)


@pytest.mark.parametrize(
    "written", [lambda manifest: manifest, as_released], ids=["now", "released"]
)
def test_renaming_a_bundle_changes_no_result(world, bundles, results, tmp_path, written):
    for folder, name in zip(bundle.find(bundles), ("craft", "craft-r10", "abc"), strict=True):
        original = bundle.load(folder)
        renamed = replace(written(original.manifest), method=name)
        Bundle(renamed, original.files).save(tmp_path / "in" / folder.name)
    [measured] = world.evaluate(tmp_path / "in", tmp_path / "out")["classes"]
    names = {"bundle": None, "method": None, "label": None}
    for before, after in zip(results["classes"][0]["bundles"], measured["bundles"], strict=True):
        assert after | names == before | names
    assert "Concepts left of the dotted line" in (tmp_path / "out" / "report.html").read_text()


def test_abcs_contrast_maps_are_measured_beside_visual_tcavs(results):
    abc, craft, _ = results["classes"][0]["bundles"]
    assert craft["contrast"] is None
    assert abc["contrast"]["deletion"]["photos"] == 30
    assert abc["contrast"]["deletion"]["advantage"]["low"] > 0
    assert abc["deletion"]["auc"]["mean"] < abc["deletion"]["random_auc"]["mean"]


def test_an_encoders_concepts_are_measured_as_far_as_they_need_no_logits(
    world, image, tmp_path, capsys
):
    encoder = ("--encoder", "--model", f"{planted.__file__}:transformer", "--input-size", 96)
    methods = ("--method", "abc", "craft", "ice", "peaks", "channels", *planted.SMALL_SETTINGS)
    few = ("--classes", "sea", "--max-images", 20, "--max-negatives", 16, "--patches", 12)
    photos, out = world.folder / "photos", tmp_path / "bundles"
    assert world.run("extract", photos, "--out", out, *methods, *few, *encoder, model=False) == 0
    [peaks] = out.glob("*/sea/peaks")
    options = ("--photos", photos, "--out", tmp_path / "report", "--questions", 20)
    assert world.run("evaluate", peaks, *options, *encoder, model=False) == 0
    results = json.loads((tmp_path / "report" / "results.json").read_text())
    [result] = results["classes"][0]["bundles"]
    assert (result["deletion"], result["held_out"]) == (None, None)
    assert result["machine_player_percent"] is not None
    assert "is an encoder, and gives no logits" in result["notes"][0]
    assert world.run("explain", peaks, image[0], "--out", tmp_path, *encoder, model=False) == 1
    assert "an encoder without a head" in capsys.readouterr().err
