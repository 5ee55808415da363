"""What participants are told is true: on storing, withdrawing, their age and their pay."""

import json
import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import OperationalError
from django.db.models import F
from django.test import Client
from support.forms import form_in
from support.recruiting import EXIT, PID, PROLIFIC, SONA, counts, exit_of, pass_time, payments

from studyapp.models import Participant, Study, Trial
from studyapp.tokens import withdrawal_code

NOTHING_STORED = "Nothing about you has been stored"


def everything_stored():
    models = apps.get_app_config("studyapp").get_models()
    return str([list(model.objects.values()) for model in models])


def code_of(player):
    return withdrawal_code(player.link.split("/")[2])


def consent_page(client, query=""):
    """Its form's fields, and the address that declining sends them to."""
    page = client.get(f"/s/small/{query}")
    return form_in(page, "entry"), re.search(r'formaction="([^"]+)"', page.text)[1]


@pytest.mark.parametrize("keeps_cookies", [True, False])
def test_declining_on_an_old_page_leads_to_the_game_that_is_stored(recruit, client, keeps_cookies):
    researcher = recruit()
    fields, declining = consent_page(client)
    link = client.post("/s/small/", fields).url
    page = (client if keeps_cookies else Client()).post(declining, fields, follow=True).text
    assert NOTHING_STORED not in page
    assert all(text in page for text in (link, withdrawal_code(link.split("/")[2])))
    assert counts(researcher)["Declined"] == 0


def test_declining_with_an_id_that_has_a_game_says_so(recruit, join, client):
    recruit(recruiter="sona", completed=SONA)
    join("?id=47").begin()
    fields, declining = consent_page(client, "?id=47")
    page = client.post(declining, fields, follow=True).text
    assert ("is still stored" in page, NOTHING_STORED in page) == (True, False)


def test_a_browser_keeps_its_first_game_beside_a_second(published, client):
    published()
    other_tab, _ = consent_page(client)
    first = client.post("/s/small/", consent_page(client)[0]).url
    assert first in client.post("/s/small/", other_tab).text
    assert Participant.objects.count() == 1
    again = client.get("/s/small/")
    assert "No, thank you" not in again.text
    second = client.post("/s/small/", form_in(again, "entry")).url
    assert first != second
    assert all(link in client.get("/s/small/").text for link in (first, second))


def test_declining_twice_counts_once(recruit, client):
    researcher = recruit()
    for fields, declining in [consent_page(client)] * 2 + [consent_page(client)]:
        assert NOTHING_STORED in client.post(declining, fields, follow=True).text
    assert counts(researcher)["Declined"] == 2


@pytest.mark.parametrize("stage", ["about", "instructions", "playing", "closed", "finished"])
def test_the_private_link_allows_withdrawal_at_every_stage(recruit, join, stage):
    researcher, player = recruit(), join()
    if stage == "instructions":
        player.post("about", is_expert="no")
    elif stage != "about":
        player.begin().play(0, count=6 if stage == "finished" else 3)
    if stage == "closed":
        researcher.post("/studies/small/do/close/")
        pass_time(31)
    assert f"{player.link}withdraw/" in player.page()
    assert code_of(player) in player.request("get", f"{player.link}withdraw/").text
    for _ in range(2):
        assert "Your data is deleted" in player.post("withdraw").text
    assert "Your data is deleted" in player.page()
    assert (Participant.objects.count(), Trial.objects.count()) == (0, 0)
    assert counts(researcher)["Withdrew"] == 1


def test_an_id_alone_cannot_withdraw_a_game(recruit, join):
    recruit(**PROLIFIC)
    owner = join(PID).begin()
    by_id = join(PID)
    by_id.post("withdraw")
    assert Participant.objects.exists()
    assert code_of(owner) not in by_id.request("get", f"{by_id.link}withdraw/").text


def test_withdrawing_costs_no_pay_and_keeps_nothing_else(recruit, join, client):
    researcher = recruit(**PROLIFIC)
    finished = join(PID).begin(nationality="Tuvalu").play(0, count=6)
    join("?PROLIFIC_PID=midway").begin().post("withdraw")
    for _ in range(2):
        page = client.post("/s/small/withdraw/", {"code": code_of(finished)}).text
        assert exit_of(page) == f"{EXIT}DONE1"
    assert [list(row.values())[:3] for row in payments(researcher)] == [
        ["5f3a9c", "DONE1", "finished"],
        ["midway", "", "withdrew"],
    ]
    assert "Tuvalu" not in everything_stored()
    assert exit_of(join(PID).page()) == f"{EXIT}DONE1"
    assert not Participant.objects.exists()  # nobody is paid twice
    researcher.post("/studies/small/do/close/")
    researcher.post("/studies/small/do/purge/")
    assert not re.search("5f3a9c|midway", everything_stored())


def test_a_plain_links_completion_code_stays_valid_after_a_withdrawal(recruit, join):
    researcher, player = recruit(), join().begin().play(0, count=6)
    code = Participant.objects.get().completion_code
    assert code in player.post("withdraw").text
    assert [row["completion_code"] for row in payments(researcher)] == [code]


def test_a_mistyped_withdrawal_code_stays_in_its_field(published, client):
    published()
    page = client.post("/s/small/withdraw/", {"code": 'ABCD-"EFGH'})
    assert form_in(page, "code")["code"] == ['ABCD-"EFGH']


@pytest.mark.parametrize("profile", [{"age": 17, "is_expert": "no"}, {"age": 8}])
def test_someone_under_18_leaves_with_nothing_stored(recruit, join, profile):
    researcher, player = recruit(**PROLIFIC), join(PID)
    for _ in range(2):  # a double tap
        onward = player.post("about", study="small", nationality="Tuvalu", **profile).url
        page = player.request("get", onward).text
        assert all(text in page for text in ("aged 18 or over", NOTHING_STORED))
        assert exit_of(page) == f"{EXIT}NO2"
    assert not re.search("5f3a9c|Tuvalu", everything_stored())
    assert (set(counts(researcher).values()), payments(researcher)) == ({0}, [])
    assert "Practice 1" in join(PID).begin(age=18).page()


def test_another_minimum_age_is_frozen_and_stated(published, join, client):
    study = published("--minimum-age", 16)
    page = client.get("/s/small/").text
    assert ("16 or older" in page, "18" in study.consent_text) == (True, False)
    assert json.loads(study.frozen_design.document)["minimum_age"] == 16
    for age in (15, 16):
        join().post("about", is_expert="no", age=age)
    assert Participant.objects.get().age == 16


def test_losing_the_reply_to_i_agree_costs_neither_score_nor_code(recruit, join):
    recruit(**PROLIFIC)
    lost, again = join(PID), join(PID)
    assert again.link == lost.link
    assert code_of(again) in again.begin().play(0, count=6).page()


def test_a_guessable_id_opens_no_strangers_game_but_its_owner_can_still_finish(recruit, join):
    researcher = recruit(recruiter="sona", completed=SONA)
    first = join("?id=4711").begin().play(0, count=3)
    elsewhere = join("?id=4711")
    assert "About you" in elsewhere.page()
    assert exit_of(elsewhere.begin().play(0, count=6).page()) == f"{SONA}4711"
    assert "Question 2 of 4" in first.page()
    [payment] = payments(researcher)
    assert (payment["status"], payment["flags"]) == ("finished", "repeated id")
    assert exit_of(join("?id=4711").page()) == f"{SONA}4711"
    assert Participant.objects.count() == 2


def test_only_an_ids_first_finished_game_is_analysed(recruit, join, command):
    recruit(recruiter="other", id_parameter="id", completed="DONE")
    games = [join("?id=psych101-spring-0042").begin() for _ in range(2)]
    for game in reversed(games):
        game.play(0, count=6)
    Participant.objects.update(recruiter_id="")
    report = json.loads(command("analyze", "small", "--json"))
    assert report["exclusions"] == {"p0001": "second game"}


def test_withdrawing_one_of_an_ids_games_does_not_claim_that_all_is_gone(recruit, join):
    recruit(recruiter="sona", completed=SONA)
    first, second = join("?id=4711").begin(), join("?id=4711")
    assert "Another game that was begun with your id" in second.post("withdraw").text
    assert "are gone from this study" in first.post("withdraw").text


@pytest.mark.parametrize("step", [0, 2], ids=["practice", "scored"])
def test_an_answer_to_a_question_answered_elsewhere_is_said_not_to_count(published, join, step):
    published()
    player = join().begin().play(0, count=step)
    first, retry, other = (
        player.post("answer", step=step, group=group, response_ms=ms)
        for group, ms in ((1, 900), (1, 900), (2, 1234))
    )
    assert [reply.has_header("Answered-Before") for reply in (first, retry, other)] == [
        False,
        False,
        True,
    ]
    assert retry.text == first.text
    assert "Your choice" not in other.text


def test_the_last_page_gives_the_exit_first_and_the_percentage_unrounded(recruit, join):
    recruit(**PROLIFIC)
    page = join(PID).begin().play(0, count=4).play(0, 1, count=1).answer(1).text
    assert "That is 62.5%" in page
    assert page.index("press this button") < page.index(EXIT) < page.index("of 4 points")


def test_error_pages_are_in_the_studys_language(published, join, client, monkeypatch):
    published("--language", "de")
    player = join()
    player.page()
    assert "Unter dieser Adresse" in client.get("/s/small/typo/").text
    assert "Unter dieser Adresse" in client.get(f"{player.link}answer/").text
    assert "Unter dieser Adresse" in client.get("/p/cut/", HTTP_ACCEPT_LANGUAGE="de-AT").text
    assert "zu groß" in client.post(f"{player.link}about/", {"age": "9" * 9000}).text
    for error, words in ((OperationalError, "nicht speichern"), (KeyError, "schiefgegangen")):

        def fail(token, error=error):
            raise error

        monkeypatch.setattr("studyapp.services.playing.find_player", fail)
        assert words in Client(raise_request_exception=False).get(player.link).text


def test_the_overviews_median_is_the_median(recruit, join):
    researcher = recruit()
    for number, minutes in enumerate((5, 6, 14, 15), 1):
        join()
        finished_at = F("consented_at") + timedelta(minutes=minutes)
        Study.objects.get().players.filter(number=number).update(finished_at=finished_at)
    live = " ".join(researcher.get("/studies/small/live/").text.split())
    assert all(text in live for text in ("10.0 minutes", "5.8 to 14.3"))
