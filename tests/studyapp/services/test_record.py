"""A study's record says what happened: codes, concepts left out, edits, copies and test games."""

import csv
import html
import io
import json
import shutil
import struct
import unicodedata
import zipfile

import pytest
from django.core.management import CommandError
from PIL import Image
from support.bundles import make_bundle, write_bundles, write_plain
from support.forms import form_in
from support.recruiting import EXIT, PID, PROLIFIC, SONA, counts, exit_of, payments

from studyapp.models import Concept, ConceptSet, Participant, Study
from studyapp.services.curation import curate
from studyapp.tiles import render_tiles

DESIGN, RECRUITING = "/studies/mine/design/", "/studies/mine/recruiting/"


@pytest.fixture
def researcher(imported, command, signed_in):
    """Of the draft `mine`."""
    command("create_study", "mine", "--questions", 4, "--pool", 40)
    return signed_in("researcher", Study.objects.get())


def save(client, path, holding, **changes):
    return client.post(path, form_in(client.get(path), holding) | changes, follow=True)


def concept(name, method="abc"):
    return Concept.objects.filter(name=name, concept_set__method=method).latest("pk")


def questions_of(slug):
    questions = Study.objects.get(slug=slug).questions.order_by("pk")
    return list(questions.values("name", "slot", "example", "groups"))


def test_each_player_keeps_the_completion_code_that_they_were_shown(recruit, join):
    researcher = recruit(**PROLIFIC)
    early, late = join("?PROLIFIC_PID=a").begin().play(0, count=6), join("?PROLIFIC_PID=b").begin()
    researcher.post("/studies/small/recruiting/", PROLIFIC | {"completed": "DONE2"})
    late.play(0, count=6)
    assert [exit_of(player.page()) for player in (early, late)] == [f"{EXIT}DONE1", f"{EXIT}DONE2"]
    assert [row["completion_code"] for row in payments(researcher)] == ["DONE1", "DONE2"]


@pytest.mark.parametrize("costs_its_class", [False, True])
def test_what_was_left_out_at_the_draw_is_reported_whatever_happens_to_it(
    researcher, costs_its_class
):
    names = ["church_0", "church_1", "church_2"] if costs_its_class else ["church_0"]
    for name in names:
        curate(concept(name), True, "Too hard", "lead")
    save(researcher, DESIGN, "slug")
    save(researcher, DESIGN, "slug", title="Saved once more")
    curate(concept("church_0"), False, "Changed my mind", "lead")
    assert len(Study.objects.get().patch_ranks) == (1 if costs_its_class else 2)
    researcher.post("/studies/mine/do/publish/")
    for path in ("/studies/mine/audit/", "/studies/mine/preregistration.md"):
        assert all(f"{name} was left out: Too hard." in researcher.get(path).text for name in names)
    assert b"Too hard" in researcher.get("/results/mine/methods.md").getvalue()


def test_a_second_reason_is_logged_and_reported(researcher):
    left_out = concept("church_0")
    path = f"/concepts/{left_out.concept_set_id}/"
    for reason in ("Blurred", "Blurred", "A watermark"):
        researcher.post(path, {"concept": left_out.pk, "leave_out": 1, "reason": reason})
    assert "was left out: Blurred; A watermark." in save(researcher, DESIGN, "slug").text


@pytest.mark.parametrize(("action", "page"), [("publish", "audit/"), ("delete", "")])
def test_a_draft_changed_in_another_tab_is_neither_published_nor_deleted_unseen(
    researcher, action, page
):
    stale = form_in(researcher.get(f"/studies/mine/{page}"), "version")
    save(researcher, DESIGN, "slug", seed=7)
    path = f"/studies/mine/do/{action}/"
    assert "has changed since" in researcher.post(path, stale, follow=True).text
    assert Study.objects.get().state == "draft"
    researcher.post(path, form_in(researcher.get(f"/studies/mine/{page}"), "version"))
    assert not Study.objects.filter(state="draft").exists()


def test_a_form_opened_earlier_keeps_both_its_own_changes_and_those_made_since(researcher):
    stale = form_in(researcher.get(DESIGN), "slug") | {"title": "My title"}
    save(researcher, RECRUITING, "recruiter", target=50)
    refused = researcher.post(DESIGN, stale)
    assert "“Target number of players” changed after you opened" in refused.text
    assert Study.objects.get().title != "My title"
    researcher.post(DESIGN, form_in(refused, "slug"))
    assert Study.objects.values_list("title", "target_players").get() == ("My title", 50)


def test_a_field_changed_on_both_sides_names_what_saving_would_replace(researcher):
    stale = form_in(researcher.get(RECRUITING), "recruiter") | {"target": 10}
    assert (
        "Changed the target from none to 50"
        in save(researcher, DESIGN, "slug", target_players=50).text
    )
    refused = researcher.post(RECRUITING, stale)
    assert "what is stored now: 50" in refused.text
    researcher.post(RECRUITING, form_in(refused, "recruiter"))
    assert Study.objects.get().target_players == 10


def test_a_design_saved_after_publishing_can_become_a_new_draft(researcher):
    stale = form_in(researcher.get(DESIGN), "slug") | {"consent_text": "An hour's work."}
    researcher.post("/studies/mine/do/publish/")
    refused = researcher.post(DESIGN, stale)
    assert all(text in refused.text for text in ("has been published", 'action="/new-study/"'))
    researcher.post("/new-study/", form_in(refused, "slug") | {"slug": "next"})
    assert Study.objects.get(slug="next").consent_text == "An hour's work."


def test_an_amendment_neither_overwrites_another_nor_is_lost_to_closing(researcher):
    researcher.post("/studies/mine/do/publish/")
    stale = form_in(researcher.get(DESIGN), "text") | {"text": "Mine.", "reason": "Why"}
    save(researcher, DESIGN, "text", text="Theirs.", reason="Why")
    refused = researcher.post(DESIGN, stale)
    assert Study.objects.get().current_consent() == (2, "Theirs.")
    researcher.post("/studies/mine/do/close/")
    assert form_in(researcher.post(DESIGN, form_in(refused, "text")), "text")["text"] == ["Mine."]


def test_another_service_keeps_none_of_the_old_ones_exits(researcher):
    save(researcher, RECRUITING, "recruiter", **PROLIFIC)
    assert "cannot pay" in save(researcher, RECRUITING, "recruiter", recruiter="connect").text
    save(researcher, RECRUITING, "recruiter", recruiter="sona", completed=SONA)
    assert Study.objects.get().exits == {"completed": SONA + "{id}"}
    save(researcher, RECRUITING, "recruiter", recruiter="link")
    assert Study.objects.get().exits == {}
    save(researcher, RECRUITING, "recruiter", completed="https://lab.example/thanks")
    assert "cannot pay" in save(researcher, RECRUITING, "recruiter", recruiter="connect").text


@pytest.mark.parametrize("left_out", [1, 3])
def test_a_copy_has_the_same_questions_whatever_has_been_left_out_since(researcher, left_out):
    researcher.post("/studies/mine/do/publish/")
    for number in range(left_out):
        for class_name in ("church", "daisy"):
            curate(concept(f"{class_name}_{number}"), True, "Blurred", "lead")
    for action in ("copy", "rehearse"):
        researcher.post(f"/studies/mine/do/{action}/")
    assert "Saved" in save(researcher, "/studies/mine-copy/design/", "slug", title="Again").text
    assert Study.objects.get(slug="mine-copy").title == "Again"
    assert questions_of("mine") == questions_of("mine-copy") == questions_of("mine-rehearsal")
    researcher.post("/studies/mine-copy/do/publish/")
    summary = researcher.get("/studies/mine-copy/preregistration.md").text
    assert "church_0 was left out: Blurred. It is still shown" in summary


def test_a_copy_with_another_seed_is_drawn_anew(researcher):
    researcher.post("/studies/mine/do/copy/")
    save(researcher, "/studies/mine-copy/design/", "slug", seed=1)
    assert questions_of("mine") != questions_of("mine-copy")


def test_a_rehearsal_can_be_deleted_with_its_players(researcher):
    researcher.post("/studies/mine/do/rehearse/")
    researcher.post("/studies/mine-rehearsal/do/delete/")
    assert (Study.objects.get().slug, Participant.objects.count()) == ("mine", 0)


def traces_of_players(researcher, command):
    """All the places where a player would count."""
    report = json.loads(command("analyze", "small", "--json"))
    tables = [
        list(csv.DictReader(io.StringIO(researcher.get(path).getvalue().decode())))
        for path in ("/results/small/answers.csv", "/results/small/participants.csv")
    ]
    listed = researcher.get("/").context["studies"].get().finished
    figures = [report[name] for name in ("finished", "unfinished", "withdrawn", "declined")]
    return list(filter(None, [*counts(researcher).values(), *figures, *tables, listed]))


def test_a_researchers_own_game_counts_nowhere(recruit, join, command):
    researcher = recruit(**PROLIFIC)
    researcher.post("/studies/small/do/pause/")
    trial = join()
    for _ in range(2):
        consent = researcher.get(f"/s/small/{PID}")
        assert "this is a test game" in consent.text
        trial.link = researcher.post(f"/s/small/{PID}", form_in(consent, "entry")).url
        assert exit_of(trial.begin().play(0, count=6).page()) == f"{EXIT}DONE1"
    researcher.post(f"/s/small/declined/{PID}")
    assert (traces_of_players(researcher, command), payments(researcher)) == ([], [])
    trial.post("withdraw")
    researcher.post("/studies/small/players/", {"delete_test": Participant.objects.get().pk})
    assert (traces_of_players(researcher, command), Participant.objects.count()) == ([], 0)


def test_a_game_marked_as_a_test_frees_the_service_and_is_reported(recruit, join, command):
    researcher, sona = recruit(**PROLIFIC), {"recruiter": "sona", "completed": SONA}
    join(PID).begin().play(0, count=6)
    assert "mark them as tests" in researcher.post("/studies/small/recruiting/", sona).text
    for _ in range(2):
        researcher.post("/studies/small/players/", {"mark_as_test": Participant.objects.get().pk})
    assert traces_of_players(researcher, command) == []
    assert researcher.post("/studies/small/recruiting/", sona).status_code == 302
    assert "Marked p0001 as a" in researcher.get("/studies/small/preregistration.md").text
    join("?id=1")
    assert [str(player) for player in Study.objects.get().players] == ["p0002"]


def test_a_test_game_never_turns_into_a_player_unasked(recruit):
    researcher = recruit()
    researcher.post("/s/small/", form_in(researcher.get("/s/small/"), "entry") | {"counts": "on"})
    meant_as_test = form_in(researcher.get("/s/small/"), "entry")
    researcher.logout()
    assert "signed out" in researcher.post("/s/small/", meant_as_test).text
    assert Study.objects.get().players.count() == Participant.objects.count() == 1


def concepts_of_new_study(command, slug):
    command("create_study", slug, "--classes", "church", "--questions", 4)
    return [bundle.concepts.count() for bundle in Study.objects.get(slug=slug).concept_sets.all()]


def test_replacing_a_set_is_said_and_importing_an_older_one_does_not(
    imported, command, bundles, tmp_path, signed_in
):
    newer = write_bundles(tmp_path, classes=["church"], concepts=4)
    assert command("import_concepts", newer).count("replaces the set imported on") == 2
    assert command("import_concepts", bundles).count("which new studies still use") == 2
    assert concepts_of_new_study(command, "first") == [4, 4]
    command("import_concepts", bundles, "--make-current")
    assert concepts_of_new_study(command, "second") == [5, 5]
    for concept_set in Study.objects.get(slug="first").concept_sets.all():
        signed_in("researcher").post(f"/concepts/{concept_set.pk}/", {"make_current": 1})
    assert concepts_of_new_study(command, "third") == [4, 4]


def test_a_concept_stays_left_out_when_its_method_is_imported_anew(db, command, tmp_path):
    folder = write_plain(tmp_path) / "My Method/Church"
    command("import_concepts", tmp_path)
    for name in ("church_0", "church_1"):
        curate(concept(name, "my-method"), True, "Blurred", "lead")
    (folder / "church_0/0.JPG").unlink()
    (folder / "church_0").rename(folder / "renamed")
    shutil.rmtree(folder / "church_1")
    folder.rename(folder.with_name("church"))
    output = command("import_concepts", tmp_path)
    assert "renamed stays left out" in output
    assert "church_1 was left out of the replaced set" in output
    [left_out] = ConceptSet.objects.latest("pk").concepts.filter(is_left_out=True)
    assert (left_out.name, left_out.curations.get().reason) == ("renamed", "Blurred")


@pytest.mark.parametrize("with_bundles", [False, True])
@pytest.mark.parametrize(
    "stray", ["figure.jpg", "My Method/Church/overview.jpg", "paper/figures/of/2025/a.jpg"]
)
def test_a_stray_picture_is_skipped_alone(db, command, tmp_path, stray, with_bundles):
    write_plain(tmp_path)
    if with_bundles:
        make_bundle(patches=1).save(tmp_path / "bundle")
    (tmp_path / stray).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (9, 9)).save(tmp_path / stray)
    output = command("import_concepts", tmp_path)
    assert "Church: 4 concepts, imported" in output
    assert f"not in a concept’s folder: {stray}." in output


def test_a_figure_beside_bundles_is_no_method(db, command, tmp_path):
    make_bundle(patches=1).save(tmp_path / "bundle")
    (tmp_path / "paper/figures").mkdir(parents=True)
    Image.new("RGB", (9, 9)).save(tmp_path / "paper/figures/a.jpg")
    assert "paper/figures/a.jpg" in command("import_concepts", tmp_path)
    assert ConceptSet.objects.get().method == "abc"


def test_a_whole_method_at_another_depth_is_refused_rather_than_skipped(db, command, tmp_path):
    write_plain(tmp_path / "wrapped", method="ours")
    make_bundle(patches=1).save(write_plain(tmp_path) / "bundle")
    with pytest.raises(CommandError, match="must all lie in folders"):
        command("import_concepts", tmp_path)


def test_names_in_a_macos_zip_come_out_whole(db, command, tmp_path):
    name = unicodedata.normalize("NFD", "l’église").encode()
    placeholder = "x" * len(name)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        picture = next(iter(make_bundle(concepts=1, patches=1).files.values()))
        archive.writestr(f"ours/{placeholder}/roof/1.jpg", picture)
    content = (tmp_path / "a.zip").read_bytes().replace(placeholder.encode(), name)
    (tmp_path / "a.zip").write_bytes(content)
    command("import_concepts", tmp_path / "a.zip")
    assert ConceptSet.objects.get().class_name == "l’église"


def test_a_mistyped_exif_tag_neither_stops_a_picture_nor_keeps_it_on_its_side():
    turned = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"72x\0")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + turned + resolution_as_text + bytes(4)
    buffer = io.BytesIO()
    Image.new("RGB", (40, 20)).save(buffer, "JPEG", exif=exif)
    assert render_tiles(buffer.getvalue()).shape < 0


def test_a_method_that_starts_with_a_digit_is_refused_in_words(db, command, tmp_path):
    with pytest.raises(CommandError, match=r"^Rename the folder 3D-CAV: [^^\\]*$"):
        command("import_concepts", write_plain(tmp_path, method="3D-CAV"))


@pytest.mark.parametrize("text", ["{\\rtf1\\ansi Welcome.\\par}", "<!DOCTYPE html><p>Welcome."])
def test_a_formatted_document_is_no_consent_text(researcher, command, tmp_path, text):
    (tmp_path / "consent").write_text(text)
    for option in ("--consent", "--debrief"):
        with pytest.raises(CommandError, match="plain UTF-8"):
            command("create_study", "other", option, tmp_path / "consent")
    researcher.post("/studies/mine/do/publish/")
    refused = save(researcher, DESIGN, "text", text=text, reason="Why")
    assert "plain UTF-8" in html.unescape(refused.text)
