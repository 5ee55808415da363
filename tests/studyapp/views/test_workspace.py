"""Designing, auditing, previewing and publishing in the browser."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from support.bundles import write_bundles

from studyapp.models import Concept, ConceptSet, Event, Participant, Question, Study
from studyapp.tiles import tile_path


@pytest.fixture
def researcher(imported, signed_in):
    return signed_in("researcher")


def submit(client, path, **changes):
    """Sends the design form as the page fills it in, with these changes."""
    form = client.get(path).context["form"]
    data = {field.name: field.value() for field in form} | changes
    return client.post(
        path, {k: v for k, v in data.items() if v is not None and v is not False}, follow=True
    )


@pytest.fixture
def draft(researcher):
    submit(researcher, "/new-study/", slug="mine")
    return Study.objects.get()


def test_the_form_as_it_comes_gives_the_papers_game(draft):
    rules = draft.rules
    assert (rules.methods, rules.questions, rules.pool, rules.steps) == (
        ("abc", "craft"),
        40,
        200,
        42,
    )
    assert (draft.excludes_below_chance, draft.demographics) == (
        True,
        ["age", "gender", "nationality"],
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["abc"]}, "two or more different methods"),
        ({"questions_per_game": 41}, "multiple of 2"),
        ({"questions_per_game": 400, "classes": ["daisy"]}, "cannot fill 400 questions"),
        ({"slug": "no good"}, "valid “slug”"),
        ({"seed": 2**70}, "less than or equal"),
    ],
)
def test_a_design_that_cannot_work_says_why_and_leaves_the_draft(
    researcher, draft, changes, message
):
    before = list(Question.objects.values())
    assert message in html.unescape(submit(researcher, "/studies/mine/design/", **changes).text)
    assert (list(Question.objects.values()), Study.objects.get().rules) == (before, draft.rules)


def test_a_concept_left_out_blocks_publishing_until_the_questions_are_drawn_anew(researcher, draft):
    concept = Concept.objects.first()
    path, fields = f"/concepts/{concept.concept_set_id}/", {"concept": concept.pk, "leave_out": 1}
    assert "Give a reason" in researcher.post(path, fields, follow=True).text
    researcher.post(path, {**fields, "reason": "Shows <a> watermark"})
    assert "Publish the study" not in researcher.get("/studies/mine/audit/").text
    assert "breaks a rule" in researcher.post("/studies/mine/do/publish/", follow=True).text
    submit(researcher, "/studies/mine/design/")
    assert str(concept) not in str(list(Question.objects.values_list("groups")))
    researcher.post("/studies/mine/do/publish/")
    assert "Shows &lt;a&gt; watermark" in researcher.get("/studies/mine/audit/").text
    summary = researcher.get("/studies/mine/preregistration.md").text
    assert all(
        text in summary for text in (r"Shows \<a\> watermark", Study.objects.get().frozen_hash)
    )


def other(question, **same):
    return Question.objects.filter(**same).exclude(pk=question.pk).order_by("pk").first()


def mix_methods(question):
    question.groups[1] = other(question, slot=0).groups[1]


def repeat_photo(question):
    question.groups[0]["tiles"][0] = question.groups[0]["tiles"][1]


def repeat_example(question):
    question.example = other(question, slot=2, method=question.method).groups[0]["tiles"][0]


def change_class(question):
    question.class_name = other(question, slot=1).class_name


def leave_its_slot(question):
    question.slot = 5000


def name_tile(question):
    question.example = "right_answer"


@pytest.mark.parametrize(
    ("damage", "threat"),
    [
        (mix_methods, "Recognising the object"),
        (repeat_photo, "Recognising the photo"),
        (repeat_example, "Learning the answers"),
        (change_class, "Unequal methods"),
        (name_tile, "Leaks"),
        (leave_its_slot, "Changing the rules afterwards"),
    ],
)
def test_the_audit_finds_each_broken_rule_in_the_stored_questions(
    researcher, draft, damage, threat
):
    question = Question.objects.get(slot=0, method="abc")
    damage(question)
    question.save()
    assert threat in researcher.post("/studies/mine/do/publish/", follow=True).text
    assert Study.objects.get().state == "draft"


def test_a_damaged_image_blocks_publishing_and_importing_again_mends_it(
    researcher, draft, command, bundles
):
    tile_path(Question.objects.first().example).write_bytes(b"cut short")
    assert "missing or damaged" in researcher.get("/studies/mine/audit/").text
    command("import_concepts", bundles)
    assert not researcher.get("/studies/mine/audit/").context["audit"].broken


def test_the_shapes_player_sees_a_planted_cue_until_crops_are_square(signed_in, command, tmp_path):
    command("import_concepts", write_bundles(tmp_path, shaped=True))
    researcher = signed_in("researcher")
    scores = []
    for slug, square in (("whole", False), ("square", True)):
        submit(researcher, "/new-study/", slug=slug, square_crops=square)
        scores += researcher.get(f"/studies/{slug}/audit/").context["audit"].shapes_player.values()
    assert scores == pytest.approx([100, 100 / 3, 100 / 3, 100 / 3])


def test_a_preview_plays_the_whole_game_and_stores_nothing(researcher, draft):
    with CaptureQueriesContext(connection) as queries:
        page = researcher.post("/studies/mine/preview/", follow=True).text
        for _ in range(44):
            action = re.search(r'<form class="[^"]*"[^>]* action="([^"]+)"', page)[1]
            fields = {"step": 0, "group": [1, 2], "response_ms": 1}
            page = researcher.post(action, fields, follow=True).text
            if "Right answer" in page:
                page = researcher.get(re.search(r'href="([^"]+)" aria-describedby', page)[1]).text
    assert 12 < float(re.search(r"<strong>([\d.]+)</strong> of 40", page)[1]) < 15
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_published_study_is_frozen_and_its_copy_is_a_draft_of_the_same_questions(
    researcher, draft
):
    researcher.post("/studies/mine/do/publish/")
    researcher.post("/studies/mine/design/", {"slug": "mine", "seed": 5})
    assert "frozen" in researcher.post("/studies/mine/do/delete/", follow=True).text
    assert researcher.post("/studies/mine/do/copy/").url == "/studies/mine-copy/"
    original, copy = (
        list(stored.questions.order_by("pk").values("example", "groups"))
        for stored in Study.objects.all()
    )
    assert original == copy
    researcher.post("/studies/mine-copy/do/delete/")
    assert (
        Study.objects.get().seed,
        Event.objects.filter(text__startswith="Published").count(),
    ) == (0, 1)


@pytest.mark.slow
def test_rehearsing_fills_a_labelled_copy_and_never_the_study(researcher, draft):
    assert "Simulated players" in researcher.post("/studies/mine/do/rehearse/", follow=True).text
    assert set(Participant.objects.values_list("study__slug", flat=True)) == {"mine-rehearsal"}


@pytest.mark.slow
def test_query_counts_stay_flat_as_lists_grow(researcher, command, signed_in, tmp_path):
    def counts():
        found = {}
        for path in (
            *(
                "/",
                "/concepts/",
                f"/concepts/{ConceptSet.objects.latest('pk').pk}/",
                "/new-study/",
                "/people/",
            ),
            *(f"/studies/dry/{page}" for page in ("", "players/", "members/", "design/")),
            *(f"/results/dry/{name}" for name in ("", "answers.csv", "participants.csv")),
        ):
            with CaptureQueriesContext(connection) as queries:
                assert administrator.get(path).getvalue()
            found[path.rstrip("0123456789/")] = len(queries)
        return found

    command("create_study", "dry", "--rehearsal")
    command("simulate", "dry", "--participants", 3)
    administrator = signed_in("administrator", Study.objects.get())
    few = counts()
    command("import_concepts", write_bundles(tmp_path, classes=["a", "b"], concepts=6, patches=7))
    command("simulate", "dry", "--participants", 60)
    for number in range(3):
        command("create_study", f"more{number}", "--classes", "daisy")
        signed_in("analyst", Study.objects.get(slug="dry"))
    assert counts() == few


def test_the_audit_says_what_the_classes_allow_before_anyone_is_paid(researcher, draft):
    page = researcher.get("/studies/mine/audit/").text
    assert all(text in page for text in ("With 2 classes", "Classes decide the power: 4 would"))
