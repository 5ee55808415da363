"""Recruiting services, the quota, and a study's states."""

import csv
import io
import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from support.recruiting import EXIT, PID, PROLIFIC, SONA, exit_of, pass_time

from studyapp.models import Participant, Study, Trial


@pytest.mark.parametrize(
    ("fields", "query", "expected"),
    [
        (PROLIFIC, PID, f"{EXIT}DONE1"),
        ({"recruiter": "sona", "completed": f"{SONA}XXXX"}, "?id=4711", f"{SONA}4711"),
        (
            {"recruiter": "connect", "completed": "https://c.example/1"},
            "?participantId=A1",
            "https://c.example/1",
        ),
        (
            {"recruiter": "other", "id_parameter": "w", "completed": "https://c.example/?w={id}"},
            "?w=a@b",
            "https://c.example/?w=a%40b",
        ),
        ({}, "?id=1", None),
    ],
)
def test_the_exit_comes_with_the_last_commit_whatever_the_score(
    recruit, join, fields, query, expected
):
    recruit(**fields)
    player = join(query).begin().play(1, count=5)
    assert "http" not in player.page()
    closing = player.answer(1).text
    assert exit_of(closing) == expected
    assert (Participant.objects.get().completion_code in closing) == (expected is None)


def test_declining_and_a_closed_study_have_exits_of_their_own(recruit, join, client):
    researcher = recruit(**PROLIFIC)
    action = re.search(r'formaction="([^"]+)"', client.get(f"/s/small/{PID}").text)[1]
    assert exit_of(client.post(action, follow=True).text) == f"{EXIT}NO2"
    assert (Participant.objects.count(), Study.objects.get().players_declined) == (0, 1)
    researcher.post("/studies/small/do/pause/")
    assert exit_of(client.get(f"/s/small/{PID}").text) is None  # they are to come back
    researcher.post("/studies/small/do/close/")
    for response in (client.get(f"/s/small/{PID}"), join(PID).response):
        assert exit_of(response.text) == f"{EXIT}FULL3"


@pytest.mark.parametrize("query", ["", "?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?PROLIFIC_PID==1+1"])
def test_a_link_without_a_real_id_starts_no_game(recruit, join, query):
    recruit(**PROLIFIC)
    assert "lacks your participant id" in join(query).response.text
    assert not Participant.objects.exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"recruiter": "prolific"}, "cannot pay your players"),
        ({"recruiter": "sona", "completed": "javascript:alert(1)"}, "starting with https"),
        ({"recruiter": "other", "completed": "https://c.example/"}, "Give the name"),
    ],
)
def test_a_recruiting_mistake_is_named(recruit, fields, message):
    assert message in recruit().post("/studies/small/recruiting/", fields).text


def test_reopening_from_prolific_is_the_same_player_but_an_id_alone_shows_nothing_earlier(
    recruit, join
):
    recruit(**PROLIFIC)
    owner = join(PID).begin().play(0, count=3)
    again = join(PID)
    assert (again.link != owner.link, Participant.objects.count()) == (True, 1)
    assert "Question 2 of 4" in again.page()
    assert "Your choice" not in again.post("answer", step=0, group=1, response_ms=1).text
    closing = again.play(0, count=3).page()
    assert exit_of(closing) == f"{EXIT}DONE1"
    assert not re.search("points|keep this withdrawal code", closing)
    assert "send that id to the researchers" in closing
    assert all(text in owner.page() for text in ("of 4 points", "withdrawal code"))


def test_a_cookie_reopens_the_private_link_for_its_own_id_only(recruit, client):
    recruit(**PROLIFIC)
    link = client.post(f"/s/small/{PID}", {"entry": "a" * 22, "version": 1}).url
    assert client.get(f"/s/small/{PID}").url == link
    assert link not in client.get("/s/small/?PROLIFIC_PID=other").text


@pytest.mark.django_db(transaction=True)
def test_the_quota_holds_under_simultaneous_starts(recruit, join, at_once):
    recruit(target=5)
    at_once(lambda _: join(), range(16))
    assert sorted(Participant.objects.values_list("number", flat=True)) == [1, 2, 3, 4, 5]


@pytest.mark.django_db(transaction=True)
def test_an_id_starts_one_game_under_simultaneous_starts(recruit, join, at_once):
    recruit(**PROLIFIC)
    at_once(lambda number: join(f"?PROLIFIC_PID={number // 2}"), range(16))
    assert sorted(Participant.objects.values_list("recruiter_id", flat=True)) == list("01234567")


def test_an_abandoned_place_comes_free_but_its_player_can_still_finish(recruit, join):
    researcher = recruit(target=2)
    done, idle = join().begin().play(0, count=6), join().begin().play(0, count=5)
    pass_time(28)
    assert "is full" in join().response.text
    for path in ("/", "/studies/small/"):
        assert re.search(r'class="tag[^"]*">(\w+)', researcher.get(path).text)[1] == "Full"
    pass_time(3)
    assert join().link
    assert "completion code" in idle.answer(0).text
    assert "completion code" in done.page()


def test_pausing_and_closing_stop_new_players_but_not_those_at_play(recruit, join):
    researcher, player, idle = recruit(), join().begin(), join().begin()
    researcher.post("/studies/small/do/pause/")
    assert "is paused" in join().response.text
    researcher.post("/studies/small/do/resume/")
    assert join().link
    researcher.post("/studies/small/do/close/")
    assert "is closed" in join().response.text
    assert "completion code" in player.play(0, count=6).page()
    pass_time(31)
    assert "is closed" in idle.page()
    assert "Cannot resume" in researcher.post("/studies/small/do/resume/", follow=True).text


@pytest.mark.slow
def test_a_classroom_behind_one_address_starts_and_a_flood_is_refused(published, join, settings):
    published()
    assert settings.STARTS_PER_MINUTE >= 1000
    settings.STARTS_PER_MINUTE = 200
    assert all(join().link for _ in range(200))
    assert join().response.status_code == 429
    Participant.objects.update(consented_at=F("consented_at") - timedelta(seconds=61))
    assert join().link


def test_each_player_agrees_to_the_version_that_they_saw(recruit, join):
    researcher = recruit()
    join()
    researcher.post(
        "/studies/small/design/", {"text": "New <words>.", "reason": "The board asked."}
    )
    stale = join().response.text
    assert all(text in stale for text in ("has just changed", "New &lt;words&gt;."))
    join(version=2)
    assert list(Participant.objects.order_by("pk").values_list("consent_version", flat=True)) == [
        1,
        2,
    ]
    assert "version 2: The board asked." in researcher.get("/studies/small/preregistration.md").text


def test_ids_and_flags_reach_researchers_alone_and_can_be_purged(recruit, join, signed_in):
    researcher = recruit(**PROLIFIC)
    join(PID).begin().play(0, count=6)
    Trial.objects.update(response_ms=300)
    analyst = signed_in("analyst", Study.objects.get())
    for path in (
        "/studies/small/",
        "/results/small/",
        "/results/small/data.json",
        "/results/small/participants.csv",
    ):
        assert b"5f3a9c" not in analyst.get(path).getvalue()
    assert "DONE1" not in analyst.get("/studies/small/preview/0/99/0/").text
    [row] = csv.DictReader(
        io.StringIO(researcher.get("/studies/small/payments.csv").getvalue().decode())
    )
    assert list(row.values())[:3] == ["5f3a9c", "DONE1", "finished"]
    assert "Close the study first" in researcher.post("/studies/small/do/purge/", follow=True).text
    researcher.post("/studies/small/do/close/")
    assert "5f3a9c" in researcher.get("/studies/small/players/").text
    assert "5f3a9c" not in researcher.post("/studies/small/do/purge/", follow=True).text
    assert (Participant.objects.get().recruiter_id, Trial.objects.count()) == ("", 6)


def test_ids_stay_while_someone_still_plays(recruit, join):
    researcher = recruit(**PROLIFIC)
    join(PID).begin()
    researcher.post("/studies/small/do/close/")
    assert "still playing" in researcher.post("/studies/small/do/purge/", follow=True).text
    assert Participant.objects.get().recruiter_id == "5f3a9c"


def test_speeding_and_one_position_are_flagged_and_the_live_view_counts_who_left(
    new_player, signed_in
):
    hasty, careful = new_player().begin(), new_player().begin().play(0, count=14)
    for step in range(42):
        hasty.post("answer", step=step, group=2, response_ms=400)
    new_player()
    pass_time(31)
    careful.answer(0)
    researcher = signed_in("researcher", Study.objects.get())
    rows = researcher.get("/studies/pilot/players/").text.split("<tr>")[2:]
    assert [re.findall(r'tag notice">([^<]+)', row) for row in rows] == [
        [],
        [],
        ["speeding", "one position"],
    ]
    live = researcher.get("/studies/pilot/live/").text
    assert re.findall(r"<dd>\s*(\d+)", live) == ["3", "1", "1", "1", "0", "0"]
    assert re.search(r'About you</dt>\s*<dd>\s*<progress value="1"', live)
    assert Client().get("/studies/pilot/live/").status_code == 302
