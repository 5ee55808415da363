"""Whoever Prolific, SONA or Connect sends can finish and be paid, and nobody else gets in."""

import html
import re
import socket
from urllib.parse import urlsplit

import pytest
from django.test import Client
from support.forms import form_in
from support.recruiting import exit_of, pass_time, payments
from support.stand_ins import Connect, Prolific, Sona

from studyapp.models import Participant, Study

PROLIFIC, SONA, CONNECT = Prolific(), Sona(), Connect()


@pytest.fixture(autouse=True)
def prolific_keys(settings):
    with PROLIFIC.serving_keys() as settings.PROLIFIC_KEYS_URL:
        yield


def study_url(researcher):
    """As the overview gives it, to paste into the service."""
    page = researcher.get("/studies/small/").text
    return html.unescape(re.search(r'value="(http://testserver/s/[^"]+)"', page)[1])


@pytest.fixture
def arrive(join):
    def open_and_agree(link):
        """In a new browser. Returns the player, whose `link` is None if they were turned away."""
        page = Client().get(link, follow=True)
        address = page.redirect_chain[-1][0] if page.redirect_chain else link
        entry = form_in(page, "entry")["entry"][0] if page.status_code == 200 else None
        return join(f"?{urlsplit(address).query}", entry=entry)

    return open_and_agree


@pytest.mark.parametrize(
    ("name", "service", "pasted"),
    [
        ("prolific", PROLIFIC, PROLIFIC.code),
        ("prolific", PROLIFIC, PROLIFIC.exit),
        ("sona", SONA, SONA.exit),
        ("sona", SONA, SONA.exit.removesuffix("XXXX")),
        ("sona", SONA, SONA.exit.removesuffix("&survey_code=XXXX")),
        ("connect", CONNECT, CONNECT.code),
        ("connect", CONNECT, CONNECT.exit),
    ],
)
def test_everyone_sent_is_credited_even_past_the_target(recruit, arrive, name, service, pasted):
    researcher = recruit(recruiter=name, completed=pasted, target=1)
    url = study_url(researcher)
    slow, replacement, extra = ids = [service.new_id() for _ in range(3)]
    players = {slow: arrive(service.link(url, slow)).begin().play(0, count=5)}
    for participant in (replacement, extra):
        players[participant] = arrive(service.link(url, participant)).begin().play(0, count=6)
    pass_time(31)
    players[slow].answer(0)
    for participant, player in players.items():
        page = player.page()
        typed = re.search(r"completion code\s*<code>(\w+)", page)
        assert service.credits(participant, exit_of(page), typed and typed[1])
    paid = {row["recruiter_id"] for row in payments(researcher) if row["status"] == "finished"}
    assert paid == set(ids)


@pytest.mark.parametrize(
    ("name", "pasted", "message"),
    [
        ("sona", SONA.server_side_exit, "raw XML"),
        ("sona", "https://school.sona-systems.com/", "would credit nobody"),
        ("sona", SONA.exit.replace("credit_token", "x"), "the whole URL"),
        ("sona", PROLIFIC.exit, "leads to Prolific"),
        ("prolific", "https://app.prolific.com/submissions/complete", "?cc=CODE"),
        ("connect", SONA.exit, "leads to SONA"),
    ],
)
def test_an_exit_that_would_pay_nobody_is_refused(recruit, name, pasted, message):
    fields = {"recruiter": name, "completed": pasted}
    assert message in recruit().post("/studies/small/recruiting/", fields).text


def test_sonas_urls_are_checked_for_every_outcome(recruit):
    researcher = recruit(
        recruiter="sona", completed=SONA.exit, full=SONA.exit.partition("&surv")[0]
    )
    assert Study.objects.get().exits["full"].endswith("&survey_code={id}")
    fields = {"recruiter": "sona", "completed": SONA.exit, "declined": SONA.server_side_exit}
    assert "raw XML" in researcher.post("/studies/small/recruiting/", fields).text


def test_a_page_in_place_of_prolifics_keys_counts_as_no_keys(recruit, arrive, settings):
    url = study_url(recruit(recruiter="prolific", completed="DONE", requires_signed_links=True))
    with PROLIFIC.serving_keys("<h1>Maintenance</h1>") as settings.PROLIFIC_KEYS_URL:
        assert "cannot be checked just now" in arrive(PROLIFIC.link(url, "first")).response.text


def test_once_prolific_signs_its_links_no_other_link_starts_a_game(recruit, arrive):
    url = study_url(recruit(recruiter="prolific", completed=PROLIFIC.code))
    assert arrive(PROLIFIC.link(url, "unsigned", signed=False)).link
    assert arrive(PROLIFIC.link(url, "signed")).link
    real = PROLIFIC.link(url, "real")
    voucher = Client().get(real).url
    for link in (
        PROLIFIC.link(url, "invented", signed=False),
        PROLIFIC.link(url, "forged", key=Prolific().key),
        PROLIFIC.link(url, "expired", age=300),
        PROLIFIC.link(url, "other-site", audience="https://other.example/s/small/"),
        PROLIFIC.link(url, "other-study", audience="http://testserver/s/other/"),
        real.replace("PID=real", "PID=swapped"),
        voucher.replace("PID=real", "PID=swapped"),
        real[:-9],
        real.partition("prolific_token=")[0] + "prolific_token=x",
    ):
        assert "from Prolific again" in arrive(link).response.text
    assert set(Participant.objects.values_list("recruiter_id", flat=True)) == {"unsigned", "signed"}


def test_a_signed_link_outlasts_its_token_and_reopens_the_whole_game(recruit, arrive, join):
    url = study_url(recruit(recruiter="prolific", completed="C0DE", requires_signed_links="on"))
    consent = Client().get(PROLIFIC.link(url, "reader")).url
    assert "prolific_token" not in consent
    player = join(f"?{urlsplit(consent).query}").begin().play(0, count=3)
    assert arrive(PROLIFIC.link(url, "reader")).link == player.link


def test_without_prolifics_keys_only_a_study_that_requires_them_waits(recruit, arrive, settings):
    url = study_url(recruit(recruiter="prolific", completed=PROLIFIC.code))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        settings.PROLIFIC_KEYS_URL = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        assert arrive(PROLIFIC.link(url, "first")).link
        Study.objects.update(requires_signed_links=True)
        assert "cannot be checked just now" in arrive(PROLIFIC.link(url, "second")).response.text
