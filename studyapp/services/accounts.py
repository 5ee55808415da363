"""Accounts: making them, and changing their passwords and roles."""

from axes.models import AccessAttempt
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import get_random_string

from studyapp.errors import StudyError
from studyapp.models import Account, Invitation, Role
from studyapp.runtime.known_browsers import SEPARATOR

UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


@transaction.atomic
def add_account(username: str, role: str | None = None, reset: bool = False) -> tuple[Account, str]:
    """Create it, or with `reset` renew it, with a generated password. The first administers."""
    account = Account.objects.filter(username=username).first()
    if account and not reset:
        raise StudyError(f"{username} exists already. --reset gives it a new password.")
    if account:
        change_account(account, role or account.role, is_active=True)
    else:
        usual_role = Role.RESEARCHER if Account.objects.exists() else Role.ADMINISTRATOR
        account = Account(username=username, role=role or usual_role)
    password = get_random_string(16, UNMISTAKABLE)
    save_with_password(account, password)
    return account, password


def get_account(username: str) -> Account:
    if account := Account.objects.filter(username=username).first():
        return account
    raise StudyError(f"There is no account {username!r}.")


@transaction.atomic
def change_account(account: Account, role: str, is_active: bool) -> None:
    administrators = Account.objects.filter(role=Role.ADMINISTRATOR, is_active=True)
    is_the_last = list(administrators.select_for_update()) == [account]
    if is_the_last and (role, is_active) != (Role.ADMINISTRATOR, True):
        raise StudyError("The site keeps at least one active administrator.")
    is_demoted = Role.values.index(role) < Role.values.index(account.role)
    if is_demoted or (account.is_active and not is_active):
        _revoke_links_within_reach(account)
    if is_active != account.is_active:
        _end_sessions(account)
    account.role, account.is_active = role, is_active
    account.save(update_fields=["role", "is_active"])


@transaction.atomic
def save_with_password(account: Account, password: str) -> None:
    """It ends a lockout, and every link that the old password could have got someone."""
    account.set_password(password)
    try:
        account.full_clean()
    except ValidationError as error:
        raise StudyError(" ".join(error.messages)) from error
    account.save()
    Invitation.objects.filter(Q(account=account) | Q(issuer=account)).delete()
    name = account.username
    AccessAttempt.objects.filter(
        Q(username=name) | Q(username__startswith=name + SEPARATOR)
    ).delete()


def _revoke_links_within_reach(account: Account) -> None:
    """Those for it or by it, and any spare invitation that it may have been sent."""
    to_the_site = Q(study=None, account=None)
    to_its_studies = Q(study__in=account.studies.all())
    Invitation.objects.filter(
        Q(account=account) | Q(issuer=account) | to_the_site | to_its_studies
    ).delete()


def _end_sessions(account: Account) -> None:
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(account.pk):
            session.delete()
