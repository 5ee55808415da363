"""Plain folders and zips, by command and by upload."""

import hashlib
import io
import json
import shutil
import stat
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import OperationalError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.bundles import make_bundle, write_bundles, write_plain

from extraction import bundle
from studyapp.importers import archives
from studyapp.models import Concept, ConceptSet, Patch, Study
from studyapp.services.curation import curate
from studyapp.services.database import insert_rows

pytestmark = pytest.mark.django_db


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


def zip_of(*entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return buffer.getvalue()


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.slow
def test_plain_folders_meet_bundles_of_their_class_and_the_audit_says_what_is_unknown(
    imported, command, tmp_path
):
    write_plain(tmp_path)
    (tmp_path / "My Method/Church/church_0/.DS_Store").write_text("litter")
    (tmp_path / "notes.txt").write_text("ours")
    output = command("import_concepts", tmp_path)
    assert "my-method/unstated/unstated/Church: 4 concepts, imported" in output
    assert "notes.txt" in output
    ranked = Patch.objects.filter(
        concept__concept_set__method="my-method", concept__name="church_0"
    )
    assert [patch.source for patch in ranked.order_by("rank")][9:11] == [
        "church_0/9.JPG",
        "church_0/10.JPG",
    ]
    assert "Left out daisy" in command(
        "create_study", "own", "--methods", "abc", "my-method", "--questions", 10
    )
    assert "source photos of my-method are unknown" in command("audit_study", "own")
    assert "published" in command("publish_study", "own")


def test_a_zip_is_the_same_import_as_its_folder_however_it_is_wrapped(command, tmp_path):
    folder = write_plain(write_bundles(tmp_path / "wrapper" / "all", classes=["daisy"], patches=6))
    command("import_concepts", folder)
    for source in (folder, folder.parent):
        assert command("import_concepts", zipped(source)).count("already here") == 3
    assert "already here" in command("import_concepts", zipped(folder / "My Method"))
    assert ConceptSet.objects.count() == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not a zip", "a.zip is not a readable zip"),
        (zip_of(("m/c/k/1.jpg", "x" * 999))[:60], "not a readable zip"),
        (zip_of(("../escape.jpg", "x")), "points outside the archive"),
        (zip_of(("..\\escape.jpg", "x")), "points outside the archive"),
        (zip_of(("/escape.jpg", "x")), "points outside the archive"),
        (zip_of((link("m/c/k/1.jpg"), "elsewhere")), "is a link"),
        (zip_of(("m/c/k/1.jpg", b"0" * 2**21)), "unpacks to over the limit of 1 MB"),
        (zip_of(("d/" * 30 + "1.jpg", "x")), "nested over 20 deep"),
        (zip_of(("m", "x"), ("m/c/k/1.jpg", "x")), "cannot be unpacked"),
        (zip_of(("readme.txt", "x")), "holds no bundle, and no images"),
        (zip_of(("k/1.jpg", "x")), "but there is k/1.jpg"),
        (zip_of(("m/c/k/1.jpg", "x"), ("m/c/k/deep/2.jpg", "x")), "must all lie in folders"),
        (zip_of(("m/c/k/1.jpg", "<html>")), "a/m/c/k/1.jpg is not a JPEG"),
        (zip_of(("方法/c/k/1.jpg", "x")), "starts with a Latin letter"),
        (zip_of(("b/manifest.json", "{")), "not a usable bundle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_with_the_reason_and_takes_the_good_one_with_it(
    signed_in, tmp_path, monkeypatch, settings, content, message
):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 2**20)
    good = zip_of(("m/c/k/1.jpg", next(iter(make_bundle(concepts=1, patches=1).files.values()))))
    uploads = [SimpleUploadedFile("good.zip", good), SimpleUploadedFile("a.zip", content)]
    page = signed_in("researcher").post("/concepts/", {"archives": uploads}, follow=True).text
    assert message in page
    assert "Nothing was imported" in page
    assert str(settings.DATA_DIR) not in page
    assert not ConceptSet.objects.exists()
    assert not [*settings.DATA_DIR.glob(".*"), *settings.DATA_DIR.glob("escape*")]


def test_importing_an_evaluated_bundle_again_brings_importances_and_the_machine_player(
    study, bundles, command, signed_in, tmp_path
):
    assert "machine player not run" in command("audit_study", "pilot")
    shutil.copytree(bundles, tmp_path / "later")
    for folder in bundle.find(tmp_path / "later"):
        loaded = bundle.load(folder)
        knows = loaded.manifest.method == "abc"  # and for CRAFT, all patches look alike
        vectors = {
            hashlib.sha256(loaded.files[patch.file]).hexdigest(): np.eye(5, dtype=np.float32)[
                j * knows
            ]
            for j, concept in enumerate(loaded.concepts)
            for patch in concept.patches
        }
        (folder / bundle.EMBEDDINGS).write_bytes(safetensors.numpy.save(vectors))
        values = {
            c.name: {"mean": j / 8, "low": 0, "high": 1} for j, c in enumerate(loaded.concepts)
        }
        (folder / bundle.IMPORTANCES).write_text(json.dumps({"sobol": values}))
    assert command("import_concepts", tmp_path / "later").count("already here") == 4
    assert [line.split()[-1] for line in command("audit_study", "pilot").splitlines()[-2:]] == [
        "100.0%",
        "33.3%",
    ]
    page = signed_in("researcher").get(f"/concepts/{ConceptSet.objects.first().pk}/").text
    assert page.index("Sobol index 0.500") < page.index("Sobol index 0.125")
    assert Study.objects.get().frozen_hash == study.frozen_hash


JSON = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=5), st.just("../x")
    ),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3), st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(data=st.data())
def test_a_damaged_bundle_is_imported_or_refused_and_never_crashes(command, tmp_path, data):
    make_bundle(concepts=1, patches=1).save(tmp_path / "b")
    manifest = json.loads((tmp_path / "b/manifest.json").read_text())
    place = data.draw(
        st.sampled_from([manifest, manifest["concepts"][0], manifest["concepts"][0]["patches"][0]])
    )
    place[data.draw(st.sampled_from(sorted(place)))] = data.draw(JSON)
    if data.draw(st.booleans()):
        (tmp_path / "b/manifest.json").write_text(json.dumps(manifest))
    else:
        name = data.draw(
            st.sampled_from(["patches/0-0.jpg", "manifest.json", *bundle.OPTIONAL_FILES])
        )
        old = (tmp_path / "b" / name).read_bytes() if (tmp_path / "b" / name).exists() else b""
        cut = data.draw(st.integers(0, len(old)))
        (tmp_path / "b" / name).write_bytes(
            old[:cut] + data.draw(st.binary(max_size=9)) + old[cut + 5 :]
        )
    try:
        outcome = command("import_concepts", tmp_path / "b")
    except CommandError as error:
        outcome = str(error)
    assert "1 concepts" in outcome or "Nothing was imported" in outcome


def test_two_sets_of_one_name_are_refused(command, tmp_path):
    for method in ("ours", "baseline"):
        write_plain(tmp_path / method, method="vgg16")
    (tmp_path / "ours/vgg16/Church/church_0/0.JPG").unlink()
    with pytest.raises(CommandError, match="both hold the method vgg16"):
        command("import_concepts", tmp_path)
    assert not ConceptSet.objects.exists()


def test_plain_folders_give_way_to_their_methods_bundle_and_can_be_removed(
    imported, command, tmp_path, signed_in
):
    command("import_concepts", write_plain(tmp_path, method="abc"))
    assert "other abc concepts for church" in command("create_study", "pilot")
    assert not Study.objects.get().concept_sets.filter(has_sources=False).exists()
    researcher = signed_in("researcher")
    for key in list(ConceptSet.objects.values_list("pk", flat=True)):
        researcher.post(f"/concepts/{key}/", {"remove": 1})
    assert list(ConceptSet.objects.values_list("has_sources", flat=True)) == [True] * 4


def test_an_import_that_fails_between_two_bundles_leaves_none(import_quickly, bundles, monkeypatch):
    def insert_until_full(model, rows):
        assert not ConceptSet.library.exists()
        if ConceptSet.objects.count() == 3:
            raise OperationalError("database or disk is full")
        insert_rows(model, rows)

    monkeypatch.setattr("studyapp.services.importing.insert_rows", insert_until_full)
    with pytest.raises(CommandError, match="disk is full"):
        import_quickly(bundles)
    assert not ConceptSet.objects.exists()


def test_the_methods_paragraph_tells_of_plain_folders_and_removals(imported, command, tmp_path):
    command("import_concepts", write_plain(tmp_path / "in"))
    curate(
        Concept.objects.filter(concept_set__method="abc").earliest("pk"), True, "Blurred", "lead"
    )
    command("create_study", "mixed", "--methods", "abc", "my-method", "--questions", 4)
    command("publish_study", "mixed")
    command("export", "mixed", "--out", tmp_path / "out", "--only", "methods.md")
    text = (tmp_path / "out" / "methods.md").read_text()
    for words in ("my-method were supplied as images", "best 24 patches", "left out: Blurred"):
        assert words in text
    assert "unstated" not in text
