"""Importing concepts, and creating and publishing studies."""

import io
import os
from collections import Counter

import pytest
from django.core.management import CommandError
from msgspec.structs import replace
from PIL import Image
from support.bundles import make_bundle, write_bundles

from extraction import Bundle
from studyapp.models import ConceptSet, Patch, Study
from studyapp.services.importing import import_concepts
from studyapp.tiles import GROUND, render_tiles, tile_path

pytestmark = pytest.mark.django_db


def test_the_migrations_describe_the_models(command):
    assert "No changes" in command("makemigrations", "--check", "--dry-run")


def test_importing_again_adds_nothing(imported, command, bundles):
    assert command("import_concepts", bundles).count("already here") == 4
    assert (ConceptSet.objects.count(), Patch.objects.count()) == (4, 600)


def test_one_bad_image_imports_nothing(command, tmp_path):
    write_bundles(tmp_path, patches=2)
    (tmp_path / "daisy/craft/patches/1-1.jpg").write_text("<html>")
    with pytest.raises(CommandError, match=r"1-1\.jpg is not a JPEG.*Nothing was imported"):
        command("import_concepts", tmp_path)
    assert not ConceptSet.objects.exists()


def test_tiles_share_one_size_format_and_date(imported):
    kinds = set()
    for path in map(tile_path, Patch.objects.values_list("tile", flat=True)):
        with Image.open(path) as tile:
            kinds.add((tile.size, tile.format, tile.mode, os.path.getmtime(path)))
    assert kinds == {((192, 192), "JPEG", "RGB", 0)}


@pytest.mark.parametrize(("size", "shown"), [((40, 20), (192, 96)), ((300, 900), (64, 192))])
def test_a_tile_shows_the_patch_whole_and_unstretched(size, shown):
    buffer = io.BytesIO()
    Image.new("L", size, 0).save(buffer, "PNG")
    tile = Image.open(io.BytesIO(render_tiles(buffer.getvalue()).whole))
    left, top, right, bottom = tile.convert("L").point(lambda value: value < 100).getbbox()
    assert (right - left, bottom - top) == shown
    assert tile.getpixel((0, 0)) == GROUND


def test_identical_files_count_as_one_photo(command, tmp_path):
    for method in ("abc", "craft"):
        made = make_bundle(method)
        sources = sorted({patch.source for concept in made.concepts for patch in concept.patches})
        twelve = {source: f"checksum{number % 12}" for number, source in enumerate(sources)}
        Bundle(replace(made.manifest, photos=twelve), made.files).save(tmp_path / method)
    command("import_concepts", tmp_path)
    with pytest.raises(CommandError, match="different photos"):
        command("create_study", "pilot")


def test_methods_are_compared_only_on_the_same_weights(command, tmp_path):
    for method in ("abc", "craft"):
        make_bundle(method, run={"weights_sha256": method}).save(tmp_path / method)
    command("import_concepts", tmp_path)
    with pytest.raises(CommandError, match="different weights"):
        command("create_study", "pilot")


def test_the_default_study_is_the_papers_game(study):
    assert (study.questions_per_game, study.pool_size) == (40, 200)
    pool = study.questions.filter(slot__gte=0).values_list(
        "method", "concept__concept_set__class_name"
    )
    assert list(Counter(pool).values()) == [50] * 4


def test_the_latest_import_is_used_and_a_published_study_keeps_its_own(study, command, tmp_path):
    before = list(study.questions.values())
    command("import_concepts", write_bundles(tmp_path, concepts=3, patches=40))
    command("create_study", "second", "--classes", "CHURCH")
    second = Study.objects.get(slug="second")
    assert [concept_set.concepts.count() for concept_set in second.concept_sets.all()] == [3, 3]
    assert study.frozen_hash in command("publish_study", "pilot")
    assert list(study.questions.values()) == before


def test_sample_concepts_stay_out_of_a_study_once_there_are_real_ones(command, bundles, tmp_path):
    import_concepts([write_bundles(tmp_path, classes=["espresso"])], is_sample=True)
    command("create_study", "first")
    command("import_concepts", bundles)
    assert "espresso" not in command("create_study", "second")
    assert dict(Study.objects.values_list("slug", "is_sample")) == {"first": True, "second": False}


def test_the_hash_covers_questions_and_consent(imported, command, tmp_path):
    def frozen_hash(*options):
        Study.objects.all().delete()
        command("create_study", "pilot", *options)
        command("publish_study", "pilot")
        return Study.objects.get().frozen_hash

    (tmp_path / "consent.txt").write_text("Our own words.")
    hashes = [
        frozen_hash(),
        frozen_hash("--seed", 1),
        frozen_hash("--consent", tmp_path / "consent.txt"),
    ]
    assert len(set(hashes)) == 3
    assert frozen_hash() == hashes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("create_study", "pilot"), "exists already"),
        (("create_study", "no/slash"), "slug: Enter a valid"),
        (("create_study", "x", "--methods", "abc", "ice"), "No ice concepts are imported"),
        (("create_study", "x", "--methods", "abc", "abc"), "two or more different"),
        (("create_study", "x", "--classes", "zebra"), "No class 'zebra' is imported, only: church"),
        (("create_study", "x", "--language", "xx"), "no language 'xx', only: en, de"),
        (("create_study", "x", "--checks-forgiven", "1"), "More attention checks are forgiven"),
        (("create_study", "x", "--members", "nobody"), "no account 'nobody'"),
        (("create_study", "x", "--pool", "0"), "positive multiple"),
        (("create_study", "x", "--seed", "-1"), "seed"),
        (("create_study", "x", "--consent", "absent.txt"), "absent.txt"),
        (("publish_study", "absent"), "no study 'absent'. There are: pilot"),
        (("import_concepts", "absent"), "absent is not a folder"),
        (("analyze",), "either a study's slug or --csv"),
        (("add_researcher", "two words"), "valid username"),
        (("serve", "--host", "0.0.0.0"), "CONCEPTMATCH_URL"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(study, command, arguments, message):
    with pytest.raises(CommandError, match=message):
        command(*arguments)
    assert Study.objects.count() == 1


def test_the_audit_finds_a_published_design_that_was_changed_in_the_database(study, command):
    assert "broken" not in command("audit_study", "pilot")
    Study.objects.update(excludes_below_chance=False)
    with pytest.raises(CommandError, match="A rule is broken"):
        command("audit_study", "pilot")
