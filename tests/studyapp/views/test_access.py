"""Who can open what, how accounts come to be, and the limits on a request."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.management import CommandError
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse
from django.utils import timezone

from studyapp.models import Account, ConceptSet, Invitation, Study
from studyapp.services.invitations import invite

PASSWORD = "a long enough phrase"
STRANGERS = {"stranger", "player"}
MEMBERS = {"analyst", "researcher"}
RESEARCHERS = {"researcher", "outsider", "administrator"}
ACCOUNTS = MEMBERS | RESEARCHERS
# Every URL must be listed here. The outsider and the administrator belong to another study.
WHO_MAY = {
    **dict.fromkeys(
        ("consent", "declined", "withdraw", "tile", "health", "login"), STRANGERS | ACCOUNTS
    ),
    **dict.fromkeys(("game", "about", "begin", "answer", "after", "leave"), frozenset({"player"})),
    "join": set(),
    **dict.fromkeys(("studies", "analyse", "planner", "password", "logout"), ACCOUNTS),
    **dict.fromkeys(("new_study", "from_file", "concepts", "sheet"), RESEARCHERS),
    **dict.fromkeys(("study", "live", "qr", "design", "audit", "preregistration"), MEMBERS),
    **dict.fromkeys(("preview", "preview_game", "preview_act", "results", "download"), MEMBERS),
    **dict.fromkeys(
        ("members", "act", "recruiting", "players", "payments"), frozenset({"researcher"})
    ),
    **dict.fromkeys(("links", "links_file"), frozenset({"researcher"})),
    **dict.fromkeys(("screens", "design_file"), MEMBERS),
    "people": {"administrator"},
}


def patterns(resolver):
    for pattern in resolver.url_patterns:
        yield from patterns(pattern) if hasattr(pattern, "url_patterns") else [pattern]


def lets_in(client, path):
    """By any verb. Changes are rolled back, so that each try meets the same site."""
    for verb in (client.get, client.post):
        cookies = client.cookies.copy()
        with transaction.atomic():
            response = verb(path)
            response.getvalue()
            transaction.set_rollback(True)
        client.cookies.update(cookies)
        assert response.status_code < 500
        if response.status_code not in (403, 404, 405) and "?next=" not in response.get(
            "Location", ""
        ):
            return True
    return False


def test_every_url_lets_in_exactly_those_it_should(study, new_player, command, signed_in):
    command("create_study", "other")
    other, token = Study.objects.get(slug="other"), new_player().link.split("/")[2]
    clients = {
        "stranger": Client(),
        "player": Client(),
        "analyst": signed_in("analyst", study),
        "researcher": signed_in("researcher", study),
        "outsider": signed_in("researcher", other),
        "administrator": signed_in("administrator", other),
    }
    values = {
        "slug": "pilot",
        "key": ConceptSet.objects.first().pk,
        "action": "pause",
        "turn": 0,
        "place": 0,
        "hundredths": 0,
    }
    found = {}
    for pattern in patterns(get_resolver()):
        [([(_, parameters)], *_)] = get_resolver().reverse_dict.getlist(pattern.name)
        values["name"] = (
            study.questions.first().example if pattern.name == "tile" else "answers.csv"
        )
        found[pattern.name] = set()
        for who, client in clients.items():
            values["token"] = token if who == "player" else "0" * 32
            if lets_in(
                client, reverse(pattern.name, kwargs={name: values[name] for name in parameters})
            ):
                found[pattern.name].add(who)
    assert found == WHO_MAY


def test_an_analyst_changes_nothing_and_no_form_works_without_its_csrf_token(study, signed_in):
    amendment = {"text": "Other words.", "reason": "None."}
    assert signed_in("analyst", study).post("/studies/pilot/design/", amendment).status_code == 403
    researcher = signed_in("researcher", study)
    researcher.handler.enforce_csrf_checks = True
    for path in ("design/", "do/close/", "members/", "recruiting/", "players/"):
        assert researcher.post(f"/studies/pilot/{path}", amendment).status_code == 403
    assert (Study.objects.get().state, study.current_consent()[0]) == ("open", 1)


def link_in(response):
    return re.search(r"/join/[\w-]+/", response.text)[0]


def join_by(link, username="colleague", password=PASSWORD):
    client = Client()
    return client, client.post(
        link, {"username": username, "password": password, "repeat": password}
    )


def test_an_invitation_makes_one_account_that_sees_only_its_study(study, signed_in, command):
    command("create_study", "other")
    researcher = signed_in("researcher", study)
    assert (
        "/join/" not in researcher.post("/studies/pilot/members/", {"role": "administrator"}).text
    )
    link = link_in(researcher.post("/studies/pilot/members/", {"role": "analyst"}))
    assert "too short" in join_by(link, password="short")[1].text
    assert "already exists" in join_by(link, researcher.account.username)[1].text
    client, _ = join_by(link)
    assert [listed.slug for listed in client.get("/").context["studies"]] == ["pilot"]
    assert Account.objects.get(username="colleague").role == "analyst"
    assert join_by(link, "second")[1].status_code == 404


def test_a_link_lapses_with_time_and_with_its_issuers_rights(study, signed_in):
    researcher = signed_in("researcher", study)
    signed_in("researcher", study)
    old, orphaned = (
        link_in(researcher.post("/studies/pilot/members/", {"role": "analyst"})) for _ in "12"
    )
    Invitation.objects.filter(pk=Invitation.objects.earliest("pk").pk).update(
        expires_at=timezone.now()
    )
    assert [Client().get(link).status_code for link in (old, orphaned)] == [404, 200]
    researcher.post("/studies/pilot/members/", {"account": researcher.account.pk, "remove": ""})
    assert Client().get(orphaned).status_code == 404


def test_the_first_accounts_link_works_only_while_there_is_none(db):
    first, second = (f"/join/{invite(None, 'administrator')}/" for _ in "12")
    assert join_by(first)[0].get("/people/").status_code == 200
    assert join_by(second, "intruder")[1].status_code == 404


def test_wrong_passwords_lock_a_name_until_time_or_a_new_password_link_ends_it(signed_in, command):
    administrator = signed_in("administrator")
    password = re.search(r"Password: (\S+)", command("add_researcher", "reader"))[1]

    def sign_in(attempt):
        return Client().post("/login/", {"username": "reader", "password": attempt}).status_code

    assert [sign_in("guess") for _ in range(10)] + [sign_in(password)] == [200] * 9 + [429] * 2
    assert list(AccessAttempt.objects.values_list("ip_address", flat=True)) == [None]
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(password) == 302
    assert [sign_in("guess") for _ in range(10)][-1] == 429
    reset = {"account": Account.objects.get(username="reader").pk, "reset": ""}
    join_by(link_in(administrator.post("/people/", reset)), "another-name")
    assert (sign_in(password), sign_in(PASSWORD)) == (200, 302)


def test_a_login_is_never_replaced_by_accident(db, command, client):
    password = re.search(r"Password: (\S+)", command("add_researcher", "reader"))[1]
    client.post("/login/", {"username": "reader", "password": password})
    with pytest.raises(CommandError, match="--reset"):
        command("add_researcher", "reader")
    assert client.get("/people/").status_code == 200
    command("add_researcher", "reader", "--reset")
    assert client.get("/").status_code == 302


def test_no_site_or_study_is_left_without_anyone_to_run_it(study, signed_in):
    administrator, researcher = signed_in("administrator"), signed_in("researcher", study)
    leaving = {"account": researcher.account.pk, "remove": ""}
    assert (
        "at least one researcher"
        in researcher.post("/studies/pilot/members/", leaving, follow=True).text
    )
    demotion = {"account": administrator.account.pk, "role": "analyst"}
    assert "at least one active" in administrator.post("/people/", demotion, follow=True).text
    assert administrator.get("/studies/pilot/").status_code == 404
    administrator.post("/people/", {"account": researcher.account.pk, "disable": ""})
    assert (researcher.get("/").status_code, administrator.get("/studies/pilot/").status_code) == (
        302,
        200,
    )


@pytest.mark.parametrize(
    ("who", "path", "length", "status"),
    [
        (None, "/s/pilot/", 9000, 413),
        (None, "/login/", 9000, 413),
        (None, "/concepts/", 2**29, 302),
        ("researcher", "/new-study/", 2**21, 413),
        ("researcher", "/concepts/", 2**30 + 1, 413),
        ("analyst", "/analyse/", 2**29, 413),
    ],
)
def test_an_oversized_request_is_refused_before_it_is_read(
    study, signed_in, who, path, length, status
):
    client = signed_in(who) if who else Client()
    client.handler.enforce_csrf_checks = True
    assert (
        client.post(
            path, b"x", "multipart/form-data; boundary=b", CONTENT_LENGTH=length
        ).status_code
        == status
    )


def test_pages_allow_no_inline_or_foreign_code(study, client):
    policy = client.get("/s/pilot/")["Content-Security-Policy"]
    assert all(
        part in policy
        for part in ("default-src 'none'", "script-src 'self'", "frame-ancestors 'none'")
    )
    assert "unsafe" not in policy
