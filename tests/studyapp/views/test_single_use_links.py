"""A link starts one game, whatever is done with it."""

import csv
import io
import json
import zipfile

import pytest
from django.test import Client
from support.recruiting import counts, exit_of, payments

from studyapp.models import Participant, SingleUseLink, Study

ENTRY = "e" * 22


def make(researcher, count):
    return researcher.post("/studies/small/links/", {"count": count}, follow=True).text


def listed(researcher):
    return list(csv.DictReader(io.StringIO(researcher.get("/studies/small/links.csv").text)))


def queries(researcher):
    return [row["link"].removeprefix("http://testserver/s/small/") for row in listed(researcher)]


def states(researcher):
    return [row["state"] for row in listed(researcher)]


def opened(query):
    return Client().get(f"/s/small/{query}").text


@pytest.fixture
def researcher(recruit):
    researcher = recruit(recruiter="single_use", completed="https://example.org/thanks", target=2)
    make(researcher, 3)
    return researcher


def test_only_consent_uses_a_link_up_and_it_then_leads_back_to_its_game(researcher, join):
    first, second, third = queries(researcher)
    assert Client().head(f"/s/small/{first}").status_code == 200  # as a mail scanner does
    assert "I agree" in opened(first)
    Client().post(f"/s/small/declined/{first}", {"entry": "d" * 22})
    assert states(researcher) == ["unused"] * 3

    player = join(first, entry=ENTRY)
    assert join(first, entry=ENTRY).link == player.link  # a double tap, or Back
    assert join(first).link == player.link  # the reply to "I agree" was lost
    player.begin().play(0, count=3)
    assert "Welcome back" in opened(first)
    elsewhere = join(first).play(0, count=3)
    assert elsewhere.link != player.link
    assert ("points" in player.page(), "points" in elsewhere.page()) == (True, False)
    assert exit_of(player.page()) == "https://example.org/thanks"
    assert "Return to" not in player.page()
    [paid] = payments(researcher)
    assert paid["recruiter_id"] == listed(researcher)[0]["recruiter_id"]
    assert f"<code>{paid['completion_code']}</code>" in player.page()

    assert join(second).link
    assert "This study is full" in join(third).response.text
    assert states(researcher) == ["used", "used", "unused"]
    assert (counts(researcher)["Started"], counts(researcher)["Declined"]) == (2, 1)


def test_without_a_good_link_nothing_starts_and_nothing_is_counted(researcher, join):
    used, revoked, _ = queries(researcher)
    player = join(used).begin()
    researcher.post("/studies/small/links/", {"revoke": ""})
    assert states(researcher) == ["used", "revoked", "revoked"]
    for query, told in {
        "": "by invitation",
        "?link=%00": "by invitation",
        used[:-1]: "not valid",
        revoked: "not valid",
    }.items():
        assert told in opened(query)
        assert told in join(query).response.text
        Client().post(f"/s/small/declined/{query}")
    assert (counts(researcher)["Started"], counts(researcher)["Declined"]) == (1, 0)
    assert player.answer(0).status_code == 200


def test_withdrawing_frees_no_link_but_being_too_young_does(researcher, join):
    first, second, _ = queries(researcher)
    assert "Your data is deleted" in join(first).begin().post("withdraw").text
    withdrawal = Study.objects.get().withdrawals.get()
    researcher.post("/studies/small/players/", {"forget_id": withdrawal.pk})
    assert "has been used" in join(first).response.text
    young = join(second)
    assert "aged 18 or over" in Client().get(young.post("about", age=12)["Location"]).text
    assert states(researcher) == ["used", "unused", "unused"]


def test_a_test_game_needs_no_link_and_uses_none(researcher):
    for query in ("", queries(researcher)[0]):
        consent = {"entry": ENTRY, "version": 1, "is_test": 1}
        assert researcher.post(f"/s/small/{query}", consent).status_code == 302
    counted = researcher.post("/s/small/", {"entry": "f" * 22, "version": 1, "counts": "on"})
    assert "by invitation" in counted.text
    assert list(Participant.objects.values_list("number", flat=True)) == [None, None]
    assert states(researcher) == ["unused"] * 3


@pytest.mark.django_db(transaction=True)
def test_many_at_once_with_one_link_start_one_game(researcher, join, at_once):
    assert all(player.link for player in at_once(join, [queries(researcher)[0]] * 6))
    assert Participant.objects.count() == 1


def test_a_running_study_can_swap_its_plain_link_but_not_swap_back(recruit, join):
    exit = {"completed": "https://example.org/thanks"}
    researcher, browser = recruit(**exit), Client()
    game = browser.post("/s/small/", {"entry": ENTRY, "version": 1})["Location"]
    assert "Only an open or paused study with single-use links" in make(researcher, 1)
    researcher.post("/studies/small/recruiting/", {"recruiter": "single_use", **exit})
    assert Study.objects.get().exits == exit
    assert "by invitation" in join().response.text
    assert browser.get("/s/small/")["Location"] == game
    assert "Single-use links" in researcher.get("/studies/small/preregistration.md").text
    refused = researcher.post("/studies/small/recruiting/", {"recruiter": "link"})
    assert "the service cannot change" in refused.text


def test_the_list_only_grows_and_within_its_limits(researcher, monkeypatch):
    before = listed(researcher)
    assert "links 4 to 5" in make(researcher, 2)
    assert listed(researcher)[:3] == before
    for count in (0, 5001, "many"):
        assert "Ask for 1 to 5,000 links" in make(researcher, count)
    monkeypatch.setattr("studyapp.services.single_use_links.MAX_LINKS", 6)
    assert "can have 6 links, and this has 5" in make(researcher, 2)
    assert len(set(queries(researcher))) == 5


def test_no_link_reaches_an_analyst_an_export_or_a_copy(researcher, join, signed_in):
    join(queries(researcher)[0]).begin().play(0, count=6)
    analyst = signed_in("analyst", Study.objects.get())
    seen = [analyst.get(f"/studies/small/{page}").content for page in ("", "preregistration.md")]
    seen.append(analyst.get("/results/small/data.json").getvalue())
    with zipfile.ZipFile(io.BytesIO(analyst.get("/results/small/study.zip").getvalue())) as package:
        seen += map(package.read, package.namelist())
    assert b"2 unused" in seen[0]
    for link in SingleUseLink.objects.all():
        assert not any(link.code.encode() in content for content in seen)
    researcher.post("/studies/small/do/copy/")
    assert (Study.objects.count(), SingleUseLink.objects.count()) == (2, 3)


def test_its_notices_are_translated_and_among_the_printed_screens(published, signed_in):
    researcher = signed_in("researcher", published("--language", "de"))
    researcher.post("/studies/small/recruiting/", {"recruiter": "single_use"})
    screens = researcher.get("/studies/small/screens/").text
    for words in ("nur mit Einladung", "nicht gültig", "bereits verwendet"):
        assert words in screens


def test_players_from_before_and_after_a_swap_are_all_paid_and_counted(recruit, join):
    researcher = recruit()
    early = [join().begin(), join().begin()]
    researcher.post("/studies/small/recruiting/", {"recruiter": "single_use"})
    make(researcher, 1)
    for player in (*early, join(queries(researcher)[0]).begin()):
        player.play(0, count=6)
    paid = payments(researcher)
    assert [bool(row["recruiter_id"]) for row in paid] == [False, False, True]
    assert not any("repeated id" in row["flags"] for row in paid)
    page = researcher.get("/studies/small/players/").text
    assert all(row["completion_code"] in page for row in paid[:2])
    assert json.loads(researcher.get("/results/small/results.json").getvalue())["finished"] == 3
