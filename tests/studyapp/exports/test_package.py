"""study.zip: what it holds, what it keeps to itself, and making a draft from it."""

import hashlib
import io
import json
import zipfile

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from PIL import Image
from support.designs import ETHICS, TICKS, play_to_the_questionnaire
from support.forms import form_in

from studyapp.models import ConceptSet, Participant, Study
from studyapp.services.auditing import audit_study


@pytest.fixture
def package(command, tmp_path):
    def exported():
        command("export", "small", "--out", tmp_path / "out", "--only", "study.zip")
        return tmp_path / "out" / "study.zip"

    return exported


@pytest.fixture
def empty_the_site(settings, tmp_path):
    def empty():
        Participant.objects.all().delete()
        Study.objects.all().delete()
        ConceptSet.objects.all().delete()
        settings.TILE_DIR = tmp_path / "other tiles"

    return empty


def files_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, folder=""):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(folder + name, data)
    return content.getvalue()


def frozen(study):
    design = json.loads(study.frozen_design.document)
    return {key: design[key] for key in design.keys() - {"slug", "chosen_sets", "copied_from"}}


@pytest.mark.parametrize(
    "options",
    [
        ("--layers", "layer4", "--top-concepts", 3, "--square-crops", "--primary", "craft"),
        ("--task", "intruder", "--conditions", "Ours=craft/ViT-S", "abc"),
        ("--task", "describe", "--compare", "layers", "--models", "resnet50"),
    ],
    ids=["matching", "intruder", "describe"],
)
def test_an_empty_site_gets_a_draft_of_the_very_same_study(
    evaluated, command, package, empty_the_site, tmp_path, options
):
    (tmp_path / "design.toml").write_text(ETHICS)
    command("create_study", "small", "--design", tmp_path / "design.toml", *options)
    command("publish_study", "small")
    original, path = frozen(Study.objects.get()), package()
    empty_the_site()
    command("import_study", path, "small")
    assert Study.objects.get().state == "draft"
    command("publish_study", "small")
    assert frozen(Study.objects.get()) == original  # with its audit, and its bundles' provenance
    again = tmp_path / "again"
    command("export", "small", "--out", again, "--only", "study.zip")
    assert files_in(again / "study.zip")["bundles.json"] == files_in(path)["bundles.json"]


def test_it_holds_nothing_about_a_person_and_no_secret(
    published, join, signed_in, package, analyze, tmp_path
):
    (tmp_path / "design.toml").write_text(ETHICS)
    researcher = signed_in("researcher", published("--design", tmp_path / "design.toml"))
    researcher.post("/studies/small/recruiting/", {"recruiter": "prolific", "completed": "EXIT42"})
    player = join("?PROLIFIC_PID=5f3a9c77", **TICKS)
    play_to_the_questionnaire(player, nationality="Ruritanian")
    player.post("after", after_effort=3, after_comment="I live at Elm Row")
    stored, files = Participant.objects.get(), files_in(package())
    private = [
        *("5f3a9c77", "EXIT42", "Ruritanian", "Elm Row", "church/1", researcher.account.username),
        *(
            player.link.split("/")[2],
            stored.token_hash,
            stored.completion_code,
            settings.SECRET_KEY,
        ),
        f"{stored.finished_at:%Y-%m-%dT%H}",
    ]
    assert [text for text in private if any(text.encode() in data for data in files.values())] == []
    assert files["texts/consent.md"].startswith(b"# About")
    (tmp_path / "answers.csv").write_bytes(files["answers.csv"])
    assert analyze("--csv", tmp_path / "answers.csv")["table"] == analyze("small")["table"]


def test_it_holds_nothing_that_a_player_typed(published, join, package, analyze, tmp_path):
    published("--task", "describe")
    player = join().begin()
    for step in range(6):
        fields = {"description": "I am Ruritanian"} if step % 2 else {"nothing": "on"}
        player.post("answer", step=step, response_ms=1500, **fields)
    files = files_in(package())
    assert [name for name, data in files.items() if b"ruritanian" in data.lower()] == []
    (tmp_path / "answers.csv").write_bytes(files["answers.csv"])
    assert analyze("--csv", tmp_path / "answers.csv")["table"] == analyze("small")["table"]
    assert analyze("small")["analysed"] == 1


def test_an_imported_draft_can_be_reworded_and_leaves_the_library_alone(
    published, package, signed_in, command
):
    study = published()
    researcher, library = signed_in("researcher"), set(ConceptSet.objects.all())
    rezipped = zipped(files_in(package()), "study/")
    fields = {"name": "copy", "file": SimpleUploadedFile("Study.ZIP", rezipped)}
    researcher.post("/new-study/from-file/", fields)
    form = form_in(researcher.get("/studies/copy/design/"), "slug")
    researcher.post("/studies/copy/design/", form | {"consent_text": "Ours.", "seed": 5})
    copy = Study.objects.get(slug="copy")
    assert (copy.consent_text, copy.seed, audit_study(copy).broken) == ("Ours.", 0, [])
    assert list(copy.questions.order_by("pk").values("groups")) == list(
        study.questions.order_by("pk").values("groups")
    )
    command("create_study", "next", "--questions", 4, "--pool", 4)
    assert set(Study.objects.get(slug="next").concept_sets.all()) == library
    researcher.post("/studies/copy/do/delete/")
    assert set(ConceptSet.objects.all()) == library


def resealed(files):
    """With checksums that agree, as whoever means harm would make them."""
    index = json.loads(files["package.json"])
    index["files"] = {name: hashlib.sha256(files[name]).hexdigest() for name in index["files"]}
    return files | {"package.json": json.dumps(index)}


def test_a_malformed_package_is_refused_whole(
    published, package, empty_the_site, command, tmp_path
):
    published()
    good = files_in(package())
    tile = max(name for name in good if name.startswith("tiles/"))
    empty_the_site()

    def edited(name, *path, to):
        document = value = json.loads(good[name])
        for key in path[:-1]:
            value = value[key]
        value[path[-1]] = to(value[path[-1]]) if callable(to) else to
        return resealed(good | {name: json.dumps(document).encode()})

    def with_tile(content):
        name = hashlib.sha256(content).hexdigest()[:32]
        renamed = {
            key: good[key].replace(tile[6:-4].encode(), name.encode())
            for key in good
            if "." in key and "/" not in key
        }
        return resealed(good | renamed | {f"tiles/{name}.jpg": content})

    huge = io.BytesIO()
    Image.new("RGB", (2000, 2000)).save(huge, "JPEG")
    bundle, question = ("bundles.json", "bundles", 0), ("design.json", "questions", 3)
    cases = [
        (b"no zip", "not a readable zip"),
        (zipped(good)[:-200], "not a readable zip"),
        ({"answers.csv": b""}, "not the study.zip of an export"),
        (good | {"../outside": b""}, "points outside"),
        (good | {"package.json": b'{"format": 2}'}, "has format 2"),
        (good | {"package.json": b"[" * 10**5}, "package.json"),
        (
            good | {"package.json": good["package.json"].replace(b"README.md", b"../../x")},
            "is missing",
        ),
        (good | {"texts/consent.md": b"Other."}, "consent.md has changed"),
        ({name: good[name] for name in good.keys() - {"design.toml"}}, "design.toml' is missing"),
        ({name: good[name] for name in good.keys() - {tile}}, "jpg is missing"),
        (good | {tile: good[tile][:-99]}, "is damaged"),
        (with_tile(good[tile][:-999]), "is damaged"),
        (with_tile(b"<svg onload=x>"), "is damaged"),
        (with_tile(huge.getvalue()), "is damaged"),
        (resealed(good | {"embeddings.safetensors": b"junk"}), "cannot be read"),
        (resealed(good | {"design.toml": b"task = 3"}), "Expected `str"),
        (resealed(good | {"design.toml": b""}), "two or more"),
        (edited(*bundle, "concepts", 0, "patches", 0, "tile", to="../../secret_key"), "regex"),
        (edited(*bundle, "concepts", 0, "patches", to=lambda patches: patches * 2), "twice"),
        (edited(*bundle, "concepts", to=lambda concepts: concepts * 2), "twice"),
        (edited(*bundle, "provenance", "run", to={"a": "\0"}), "null character"),
        (edited("design.json", "pool_size", to=2 * 10**9), "The pool must hold"),
        (edited("design.json", "questions", to=lambda questions: questions[1:]), "not those that"),
        (edited(*question, "groups", to=[]), "question 4 does not show"),
        (edited(*question, "example", to="0" * 32), "question 4 does not show"),
        (edited(*question, "groups", 1, "concept", to="other"), "question 4 does not show"),
        (edited(*question, "class_name", to="zebra"), "not on its condition's bundles"),
    ]
    for content, message in cases:
        (tmp_path / "bad.zip").write_bytes(
            content if isinstance(content, bytes) else zipped(content)
        )
        with pytest.raises(CommandError, match=rf"bad\.zip .*{message}"):
            command("import_study", tmp_path / "bad.zip", "mine")
    assert (Study.objects.count(), ConceptSet.objects.count()) == (0, 0)
    assert not settings.TILE_DIR.exists()
