"""The game over HTTP."""

import gettext
import logging
import re
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from django.conf import settings
from django.test import Client
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from studyapp.models import Participant, Study, Trial
from studyapp.runtime.logs import HideTokens
from studyapp.tokens import withdrawal_code


def answered():
    trials = Trial.objects.filter(score__isnull=False).order_by("step")
    return list(trials.values_list("step", "score", "response_ms"))


def test_a_whole_game_is_scored_on_the_server_and_practice_does_not_count(new_player):
    player = new_player().begin(age=30, gender="woman", nationality="Côte d'Ivoire")
    player.play(0, count=2).play(0, count=25).play(0, 2, count=9).play(1, count=3).play(
        1, 2, count=2
    )
    assert "completion code" not in player.page()
    closing = player.answer(0).text
    assert "<strong>30.5</strong> of 40 points" in closing
    stored = Participant.objects.get()
    assert stored.completion_code in closing
    assert stored.completion_code in player.page()
    assert (stored.is_expert, stored.age, stored.nationality) == (True, 30, "Côte d'Ivoire")
    methods = list(stored.trials.filter(step__gte=2).values_list("question__method", flat=True))
    assert (methods.count("abc"), methods.count("craft")) == (20, 20)


def test_looking_and_declining_store_nothing(study, client):
    for response in (
        client.get("/s/pilot/"),
        client.head("/s/pilot/"),
        client.get("/s/pilot/declined/"),
    ):
        assert (response.status_code, dict(response.cookies)) == (200, {})
    assert client.post("/s/pilot/").status_code == 400
    assert not Participant.objects.exists()


def test_a_draft_and_a_rehearsal_take_no_players(imported, command, client):
    command("create_study", "draft")
    command("create_study", "dry", "--rehearsal")
    command("publish_study", "dry")
    statuses = [
        client.post(f"/s/{slug}/", {"entry": "a" * 22, "version": 1}).status_code
        for slug in ("draft", "dry")
    ]
    assert (statuses, Participant.objects.count()) == ([404, 403], 0)


def test_a_returning_browser_is_offered_its_game(study, client):
    link = client.post("/s/pilot/", {"entry": "a" * 22, "version": 1}).url
    assert link in client.get("/s/pilot/").text
    assert "/p/" not in Client().get("/s/pilot/").text


def test_only_practice_gives_feedback(new_player):
    player = new_player().begin()
    right = player.right_and_wrong()[0]
    assert f"it was group {right}" in player.answer(1).text
    assert "½ point" in player.answer(0, 1).text
    assert player.answer(1).text.strip() in player.page()
    assert not re.search("Right answer|point|Your choice", player.page())


def test_a_question_differs_from_the_next_only_in_its_number_and_tiles(new_player):
    player = new_player().begin().play(0, count=2)
    pages, headers = set(), set()
    for _ in range(38):
        page = player.page()
        pages.add(
            re.sub(
                r'\b[0-9a-f]{32}\b|(?<=Question )\d+|(?<=step" value=")\d+|(?<=ss value=")\d+',
                "",
                page,
            )
        )
        tile = player.request("get", re.search(r"/tiles/\w+\.jpg", page)[0])
        headers.add(str({**tile.headers, "Content-Length": ""}))
        player.answer(0)
    assert (len(pages), len(headers)) == (1, 1)
    assert not re.search("abc|craft|church|daisy|resnet", pages.pop(), re.IGNORECASE)


def test_what_was_shown_is_what_is_stored(new_player):
    player = new_player().begin()
    shown = re.findall(r'src="/tiles/(\w+)', player.page())
    trial = Trial.objects.get(step=0)
    assert shown == [
        trial.question.example,
        *(tile for index in trial.layout for tile in trial.question.groups[int(index)]["tiles"]),
    ]
    assert trial.right_group == player.right_and_wrong()[0]


def test_the_first_answer_stands_and_a_repeat_is_acknowledged(new_player):
    player = new_player().begin().play(0, count=2)
    wrong = player.right_and_wrong()[1]
    first = player.answer(0, response_ms=777)
    again = player.post("answer", step=2, group=wrong, response_ms=5)
    assert (again.status_code, again.text) == (200, first.text)
    assert answered()[2:] == [(2, 1, 777)]


def test_no_step_can_be_skipped(new_player):
    player = new_player()
    player.post("begin")
    assert player.post("answer", step=0, group=1, response_ms=1).status_code == 409
    player.begin()
    for step in (1, 41, 42):
        assert player.post("answer", step=step, group=1, response_ms=1).status_code == 409
    assert answered() == []


@pytest.mark.parametrize(
    "change",
    [
        {"group": []},
        {"group": [1, 2, 3]},
        {"group": 4},
        {"response_ms": -1},
        {"response_ms": "NaN"},
        {"response_ms": 2**31},
        {"step": "x"},
    ],
)
def test_a_malformed_answer_is_refused(new_player, change):
    response = (
        new_player().begin().post("answer", **{"step": 0, "group": 1, "response_ms": 9, **change})
    )
    assert (response.status_code, answered()) == (400, [])


def test_a_mistake_about_oneself_can_be_mended_but_a_saved_profile_stands(new_player):
    player = new_player()
    page = player.post("about", is_expert="no", age=300, nationality="<b>x</b>").text
    assert "less than or equal to 120" in page
    assert "&lt;b&gt;x" in page
    player.post("about", is_expert="unsaid")
    player.post("about", is_expert="yes")
    assert Participant.objects.get().is_expert is None


@pytest.mark.django_db(transaction=True)
def test_a_failed_write_is_not_acknowledged_and_leaves_the_question_open(new_player, monkeypatch):
    player = new_player().begin()
    with monkeypatch.context() as patch:
        patch.setattr(
            "studyapp.tasks.matching.Matching.score", lambda *_: 7
        )  # which the database refuses
        answer = {"step": 0, "group": 1, "response_ms": 9}
        assert (
            Client(raise_request_exception=False).post(f"{player.link}answer/", answer).status_code
            == 500
        )
    assert (Participant.objects.get().next_step, answered()) == (0, [])
    assert player.answer(0).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_simultaneous_requests_start_one_game_and_store_one_answer(new_player, at_once):
    players = at_once(lambda entry: new_player(entry=entry * 22), "aaaabcde")
    assert len({player.link for player in players}) == 5
    assert sorted(Participant.objects.values_list("number", flat=True)) == [1, 2, 3, 4, 5]
    player = players[0].begin()
    responses = at_once(
        lambda n: player.post("answer", step=0, group=n, response_ms=n), [1, 2, 3] * 2
    )
    assert {response.status_code for response in responses} == {200}
    [trial] = Trial.objects.exclude(score=None)
    assert (trial.response, trial.participant.next_step) == (str(trial.response_ms), 1)


def test_a_private_link_is_neither_stored_cached_nor_logged(new_player, client):
    link = new_player().link
    token = link.split("/")[2]
    assert token not in str(list(Participant.objects.values()))
    assert "no-store" in client.get(link)["Cache-Control"]
    assert client.get(link.replace(token, token[::-1])).status_code == 404
    assert settings.LOGGING["formatters"]["private"]["()"].endswith(HideTokens.__name__)
    assert (
        HideTokens().format(logging.makeLogRecord({"msg": f"Error: {link}answer/"}))
        == "Error: /p/…/answer/"
    )


def test_players_pages_send_no_referrer_and_no_address_is_stored(new_player, client):
    link = client.post("/s/pilot/", {"entry": "a" * 22, "version": 1}, REMOTE_ADDR="127.9.8.7").url
    assert {client.get(path)["Referrer-Policy"] for path in (link, "/s/pilot/")} == {"no-referrer"}
    assert "127.9.8.7" not in str(list(Participant.objects.values()))


def test_a_player_sees_and_answers_only_their_own_game(new_player):
    first, second = new_player().begin(), new_player().begin()
    first.play(0, count=3)
    assert second.post("answer", step=3, group=1, response_ms=1).status_code == 409
    assert list(Participant.objects.order_by("pk").values_list("next_step", flat=True)) == [3, 0]


FIELD = st.one_of(
    st.sampled_from(["0", "1", "2", "3", "-1", "²", "٣", "9" * 30]), st.text(max_size=8)
)


@pytest.mark.slow
@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    fields=st.dictionaries(
        st.sampled_from(["step", "group", "response_ms"]), st.lists(FIELD, max_size=3)
    ),
    raw=st.binary(max_size=40),
    kind=st.sampled_from(
        ["application/x-www-form-urlencoded", "multipart/form-data; boundary=x", "a/b"]
    ),
)
def test_no_malformed_answer_crashes_the_server(new_player, client, fields, raw, kind):
    link = new_player(entry="a" * 22).begin().link
    for response in (
        client.post(f"{link}answer/", fields),
        client.post(f"{link}answer/", raw, kind),
    ):
        assert response.status_code in (200, 400, 409)
    assert all(score in (0, 0.5, 1) for _, score, _ in answered())


def test_attention_checks_name_their_group_and_earn_no_points(published, join):
    published("--attention-checks", 2, "--practice", 0, "--demographics", "age")
    player = join()
    assert ("Age" in player.page(), "Gender" in player.page()) == (True, False)
    player.begin(gender="man")
    headings = []
    for _ in range(6):
        headings.append(re.search(r"<h1.*>(.*)</h1>", player.page())[1])
        player.answer(0)
    assert [heading for heading in headings if heading != "Attention check"] == [
        f"Question {n} of 4" for n in (1, 2, 3, 4)
    ]
    assert "<strong>4</strong> of 4 points" in player.page()
    assert Participant.objects.get().gender == ""


def test_a_withdrawal_code_deletes_that_player_alone(published, join, client):
    study = published()
    leaving, staying = join().begin().play(0, count=6), join().begin().play(0, count=3)
    code = withdrawal_code(leaving.link.split("/")[2])
    assert code in leaving.page()
    assert client.post("/s/small/withdraw/", {"code": code[::-1]}).status_code == 400
    typed = f" {code.lower().replace('-', ' ')} "
    assert "is deleted" in client.post("/s/small/withdraw/", {"code": typed}).text
    assert (Participant.objects.get().number, len(answered())) == (2, 3)
    assert (client.get(leaving.link).status_code, client.get(staying.link).status_code) == (
        404,
        200,
    )
    study.refresh_from_db()
    assert study.players_withdrawn == 1


def test_a_study_in_german_shows_players_no_english(published, join, client):
    folder = Path(settings.ASSET_DIR, "studyapp/locale/de/LC_MESSAGES")
    with (folder / "django.po").open("rb") as source, (folder / "django.mo").open("rb") as compiled:
        messages = [
            message for message in read_po(source) if message.id and not message.pluralizable
        ]
        catalogue = gettext.GNUTranslations(compiled)
    assert [catalogue.gettext(message.id) for message in messages] == [
        message.string for message in messages
    ]
    published("--language", "de", "--title", "Spiel")
    Study.objects.update(consent_text="Text", debrief_text="Text")
    player = join()
    pages = [client.get(f"/s/small/{path}").text for path in ("", "declined/", "withdraw/")]
    pages += [player.page(), player.post("about", is_expert="no") and player.page()]
    player.post("begin")
    pages += [player.answer(0).text for _ in range(6)]
    assert 'lang="de"' in pages[0]
    assert "<strong>4</strong> von 4 Punkten" in pages[-1]
    words = set(re.findall(r"\w+", re.sub(r"<[^>]*>", " ", " ".join(pages))))
    assert not words & {"the", "you", "your", "Your", "of", "and", "to", "is", "Group", "Next"}
