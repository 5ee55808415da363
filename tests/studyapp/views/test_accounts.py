"""Links and sessions end with their purpose, and no study or name can be taken hostage."""

import re

import pytest
from django.test import Client
from support.forms import form_in

from studyapp.models import Account

PASSWORD = "a long enough phrase"
MEMBERS = "/studies/pilot/members/"


def link_in(response):
    return re.search(r"/join/[\w-]+/", response.text)[0]


def is_open(link):
    return Client().get(link).status_code == 200


def press(administrator, button, client, **fields):
    return administrator.post("/people/", {"account": client.account.pk, button: "", **fields})


def sign_in(client, password, username="owner"):
    return client.post("/login/", {"username": username, "password": password}).status_code


@pytest.fixture
def administrator(signed_in):
    return signed_in("administrator")


@pytest.fixture
def owner(db):
    """Signed in with its password."""
    client = Client()
    client.account = Account(username="owner", role="researcher")
    client.account.set_password(PASSWORD)
    client.account.save()
    assert sign_in(client, PASSWORD) == 302
    return client


@pytest.mark.parametrize("event", ["newer link", "new password", "command", "disabled for a time"])
def test_a_new_password_link_ends_with_its_purpose(administrator, owner, command, event):
    link = link_in(press(administrator, "reset", owner))
    assert is_open(link)
    if event == "newer link":
        assert is_open(link_in(press(administrator, "reset", owner)))
    elif event == "new password":
        new = dict.fromkeys(("new_password1", "new_password2"), "another long phrase")
        owner.post("/password/", {"old_password": PASSWORD, **new})
        assert owner.get("/").status_code == 200
    elif event == "command":
        command("add_researcher", "owner", "--reset")
    else:
        press(administrator, "disable", owner)
        press(administrator, "enable", owner)
    assert not is_open(link)


def test_disabling_ends_sessions_and_invitations_for_good(administrator, study, signed_in):
    researcher = signed_in("researcher", study)
    link = link_in(researcher.post(MEMBERS, {"role": "analyst"}))
    press(administrator, "disable", researcher)
    press(administrator, "enable", researcher)
    assert (researcher.get("/").status_code, is_open(link)) == (302, False)
    assert administrator.get("/").status_code == 200


def test_disabling_from_an_old_page_leaves_the_role(administrator, owner):
    press(administrator, "disable", owner, role="administrator")
    assert Account.objects.get(username="owner").role == "researcher"


@pytest.mark.parametrize("path", [MEMBERS, "/people/"])
def test_open_invitations_are_listed_and_can_be_revoked(study, signed_in, path):
    client = signed_in("administrator", study)
    first, second = (link_in(client.post(path, {"role": "analyst"})) for _ in range(2))
    keys = re.findall(r'name="revoke" value="(\d+)"', client.get(path).text)
    client.post(path, {"revoke": keys[0]})
    assert (len(keys), is_open(first), is_open(second)) == (2, False, True)


def test_a_removed_member_cannot_rejoin_by_a_spare_link_and_the_log_names_them(study, signed_in):
    researcher, analyst = signed_in("researcher", study), signed_in("analyst")
    researcher.post(MEMBERS, {"account": analyst.account.pk})
    spare = link_in(researcher.post(MEMBERS, {"role": "analyst"}))
    researcher.post(MEMBERS, {"account": analyst.account.pk, "remove": ""})
    assert not is_open(spare)
    log = researcher.get("/studies/pilot/").text
    assert all(f"{verb} {analyst.account}" in log for verb in ("Added", "Removed"))
    assert str(analyst.account) not in researcher.get("/studies/pilot/preregistration.md").text


@pytest.mark.parametrize(("role", "status"), [("researcher", 200), ("analyst", 403)])
def test_an_account_accepts_an_invitation_with_no_more_than_it_gives(
    study, signed_in, owner, role, status
):
    link = link_in(signed_in("researcher", study).post(MEMBERS, {"role": role}))
    assert "Accept with this account" in owner.get(link).text
    owner.post(link)
    assert owner.get("/results/pilot/").status_code == 200
    for page in ("players/", "payments.csv", "members/", "recruiting/"):
        response = owner.get(f"/studies/pilot/{page}")
        assert (response.status_code, bool(response.getvalue())) == (status, True)
    assert not is_open(link)


@pytest.mark.parametrize("change", [{"disable": ""}, {"role": "analyst"}])
def test_a_study_without_a_researcher_falls_to_the_administrators(
    administrator, study, signed_in, change
):
    researcher, _ = signed_in("researcher", study), signed_in("analyst", study)
    administrator.post("/people/", {"account": researcher.account.pk, **change})
    administrator.post("/studies/pilot/do/close/")
    study.refresh_from_db()
    assert study.state == "closed"


def test_a_strangers_guesses_do_not_lock_out_a_browser_that_has_signed_in(owner, command):
    owner.post("/logout/")
    command("add_researcher", "other")
    for name in ("owner", "other"):
        assert [sign_in(Client(), "guess", name) for _ in range(10)][-1] == 429
    assert sign_in(owner, "guess", "other") == 429  # it is known for its own name only
    assert sign_in(owner, PASSWORD) == 302
    assert sign_in(Client(), PASSWORD) == 429
    owner.post("/logout/")
    assert [sign_in(owner, "guess") for _ in range(10)] == [200] * 9 + [429]


@pytest.mark.parametrize("button", ["/logout/", "/studies/pilot/do/pause/"])
@pytest.mark.parametrize("page", ["/planner/", None])
def test_a_button_in_a_signed_out_tab_leads_back_to_a_page(owner, button, page):
    owner.logout()
    headers = {"Referer": f"http://testserver{page}"} if page else {}
    login = owner.post(button, headers=headers, follow=True)
    fields = form_in(login, "username") | {"username": "owner", "password": PASSWORD}
    assert owner.post("/login/", fields).url == (page or "/")


def test_error_pages_lead_on(owner):
    assert all('href="/"' in owner.get(path).text for path in ("/absent/", "/people/", "/logout/"))
