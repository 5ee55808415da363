"""Markdown texts, consent items, a study's own questions, confidence, and a hidden score."""

import html
import json
import re
from html.parser import HTMLParser

import pytest
from django.core.management import CommandError
from hypothesis import example, given
from hypothesis import strategies as st
from support.designs import ETHICS, TICKS, play_to_the_questionnaire
from support.forms import form_in

from studyapp.errors import StudyError
from studyapp.models import Participant, Study, Trial
from studyapp.rich_text import render_markdown
from studyapp.services.leaving import purge_recruiter_ids

HARMLESS_TAGS = {
    *("p", "br", "hr", "a", "em", "strong", "code", "pre", "ul", "ol", "li", "blockquote"),
    *("h2", "h3", "h4", "h5", "h6"),
}
PIECES = [
    *("<script>", "<img src=x onerror=y>", "<a ", "[a](", "![a](", ")", "<", ">", '"', "\n", "# "),
    *("javascript:x", "JaVa&#x53;cript:x", "data:text/html,x", "//x.org", "https://x.org", "```"),
    *("www.x.org/", "a@x.org", " onclick=x", "[a]: ", "[a]", "*", "- "),
]


@pytest.fixture
def study(published, tmp_path):
    (tmp_path / "design.toml").write_text(ETHICS)
    return published("--design", tmp_path / "design.toml")


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("[a](javascript:x) <javascript:x> ![a](https://x.org/a.png)\n\n[b]: data:image/png,x\n[b]")
@example('www.x.org/"onclick=x [a](https://x.org "\\" onclick=x")\n```"><script>\nx')
def test_no_markdown_runs_or_loads_anything(text):
    class Inspector(HTMLParser):
        def handle_starttag(self, tag, attributes):
            attributes = dict(attributes)
            assert tag in HARMLESS_TAGS
            assert attributes.keys() <= {"href", "target", "rel", "title", "class", "start"}
            if tag == "a":
                assert re.match("https?:|mailto:|tel:", attributes["href"])
                assert attributes["rel"] == "noreferrer"

    Inspector().feed(render_markdown(text))


def test_headings_fit_below_the_pages_own():
    assert re.findall(r"<(h\d)>", render_markdown("### a\n# b\n#### c\n## d\n# e")) == [
        *("h2", "h2", "h3", "h3", "h2")
    ]


def test_texts_are_markdown_but_for_studies_published_as_plain_text(study, client):
    page = client.get("/s/small/").text
    for part in ("<h2>About</h2>", "<strong>the board</strong>", 'href="mailto:board@example.org"'):
        assert part in page
    assert ("I have read &lt;this&gt;." in page, "No expertise" in page) == (True, False)
    Study.objects.update(has_plain_texts=True)
    assert "Approved by **the board**" in client.get("/s/small/").text


def test_nobody_starts_without_every_consent_item(study, join):
    refused = join(item_0="on").response
    assert (refused.status_code, "tick every box" in refused.text) == (400, True)
    assert not Participant.objects.exists()
    assert join(**TICKS).link


def test_replies_are_checked_stored_once_and_exported_with_their_meaning(
    study, join, export, analyze
):
    player = join(**TICKS)
    assert "Are you a &lt;radiologist&gt;?" in player.page()
    for wrong in (
        {},
        {"before_colour_vision": 3},
        {"before_colour_vision": 1, "before_years": "nan"},
    ):
        assert player.post("about", is_expert="no", **wrong).status_code == 400
    assert player.post("after", after_effort=1).status_code == 302  # too early, and so ignored
    closing = play_to_the_questionnaire(player, before_years="2.5", age=30, gender="woman")
    assert ("How hard was it?" in closing, "completion code" in closing) == (True, False)
    assert analyze("small")["finished"] == 1  # whether or not the last questions are answered
    refused = player.post("after", after_effort=11, after_comment="kept")
    assert form_in(refused, "after_comment")["after_comment"] == ["kept"]
    comment = "=1+1\r\n" + "草" * 995
    player.post("after", after_effort=0, after_comment=comment)
    player.post("after", after_effort=9, after_comment="again")
    last = player.page()
    assert ("completion code" in last, "<h2>Why</h2>" in last, "points" in last) == (
        True,
        True,
        False,
    )

    [row] = export("small", "participants.csv")
    assert list(row.values())[-6:] == [
        "True",
        "True",
        "'=Other",
        "2.5",
        "0",
        "'" + comment.replace("\r", ""),
    ]
    assert {answer["confidence"] for answer in export("small", "answers.csv")} == {"4"}
    codebook = {entry["column"]: entry["meaning"] for entry in export("small", "codebook.csv")}
    assert codebook.keys() > row.keys()
    for column, words in {
        "expert": "<radiologist>",
        "consent_2": "I take part freely.",
        "after_effort": "“How hard was it?” A scale from 0 (easy) to 10 (hard). Required.",
        "confidence": "1 (guessing) to 5 (certain)",
        "score_shown": "no score",
        "instructions": "Look *closely*.",
    }.items():
        assert words in codebook[column]
    report = analyze("small")
    assert report["demographics"]["replies"]["before_colour_vision"]["counts"] == {
        "Typical": 0,
        "=Other": 1,
    }
    assert "草" not in json.dumps(report, ensure_ascii=False)
    methods = export("small", "methods.md")
    for words in (
        r"yes to “Are you a \<radiologist\>?”",
        "was 30",
        "1 said woman",
        "a median of 0.0 minutes",
    ):
        assert words in methods


def test_confidence_comes_with_every_answer_but_an_attention_checks(study, join):
    player = join(**TICKS).begin(before_colour_vision=1)
    for wrong in ({}, {"confidence": 0}, {"confidence": 6}):
        assert player.post("answer", step=0, group=1, response_ms=900, **wrong).status_code == 400
    first, repeat, other = (
        player.post("answer", step=0, group=1, response_ms=900, confidence=level)
        for level in (2, 2, 5)
    )
    assert ["Answered-Before" in reply.headers for reply in (first, repeat, other)] == [
        False,
        False,
        True,
    ]
    assert Trial.objects.get(step=0).confidence == 2


def test_withdrawing_takes_the_replies_and_ids_stay_until_the_exit_is_shown(study, join, export):
    player = join(**TICKS)
    play_to_the_questionnaire(player)
    Study.objects.update(state="closed")
    with pytest.raises(StudyError, match="still playing"):
        purge_recruiter_ids(study, None)
    player.post("after", after_effort=3, after_comment="I live at 12 Elm Row")
    assert "completion code" in player.post("withdraw").text
    assert (Participant.objects.count(), export("small", "participants.csv")) == (0, [])


def test_it_is_all_frozen_previewed_and_on_one_page(study, signed_in, command):
    analyst = signed_in("analyst", study)
    words = ["radiologist", "I take part freely.", "closely", "Colour vision?", "How hard was it?"]
    screens = analyst.get("/studies/small/screens/").text
    summary = analyst.get("/studies/small/preregistration.md").text
    for text in (study.frozen_design.document, summary, html.unescape(screens)):
        assert [part for part in words if part not in text] == []
    for part in ("How sure are you", "Attention check", "Your data is deleted", "aged 18 or over"):
        assert part in screens
    ids = re.findall(r' id="([^"]+)"', screens)
    assert len(ids) == len(set(ids))
    assert "How hard was it?" in analyst.get("/studies/small/preview/0/7/400/").text
    last = analyst.post("/studies/small/preview/0/7/400/after/", follow=True).text
    assert ("Thank you for playing" in last, "points" in last) == (True, False)
    Study.objects.update(questions_after=[])
    with pytest.raises(CommandError, match="A rule is broken"):
        command("audit_study", "small")


def test_questions_are_added_kept_and_removed_in_the_design_form(study, signed_in):
    researcher = signed_in("researcher", study)
    researcher.post("/studies/small/do/copy/")
    path = "/studies/small-copy/design/"

    def save(**changes):
        page = researcher.post(path, form_in(researcher.get(path), "slug") | changes, follow=True)
        return html.unescape(page.text), Study.objects.get(slug="small-copy")

    page, copy = save()
    assert "Saved, with the questions of small" in page
    assert (copy.items, copy.consent_items) == (study.items, study.consent_items)
    assert "needs 2 to 30 options" in save(after4_text="Tired?")[0]
    _, copy = save(before1_text="", after4_text="Tired?", after4_options="Yes\r\n\r\nNo")
    assert list(copy.items) == ["before_years", "after_effort", "after_comment", "after_question_3"]
    assert copy.items["after_question_3"].options == ["Yes", "No"]
