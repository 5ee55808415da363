"""Links that let someone in, or give an account a new password. Nothing needs a mail server."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studyapp.errors import StudyError
from studyapp.models import Account, Invitation, Role, Study
from studyapp.services.accounts import save_with_password
from studyapp.services.members import add_member, may_run
from studyapp.services.studies import log
from studyapp.tokens import hash_of

LINK_DAYS = 3


@transaction.atomic
def invite(
    issuer: Account | None,
    role: str = "",
    study: Study | None = None,
    account: Account | None = None,
) -> str:
    """The token of a link that lets someone in with `role`, or gives `account` a new password."""
    if account and not account.is_active:
        raise StudyError(f"{account} is disabled. Enable the account first.")
    if account:
        Invitation.objects.filter(account=account).delete()
    if study:
        log(study, issuer, f"Made an invitation as {role}.", is_internal=True)
    token = secrets.token_urlsafe(24)
    Invitation.objects.create(
        token_hash=hash_of(token),
        expires_at=timezone.now() + timedelta(days=LINK_DAYS),
        issuer=issuer,
        role=role,
        study=study,
        account=account,
    )
    return token


def open_invitations(study: Study | None) -> list[Invitation]:
    """To this study, or without one to the site."""
    return list(filter(_is_in_force, _unexpired().filter(study=study).order_by("pk")))


def find_invitation(token: str) -> Invitation | None:
    invitation = _unexpired().filter(token_hash=hash_of(token)).first()
    return invitation if invitation and _is_in_force(invitation) else None


@transaction.atomic
def revoke(invitation: Invitation, by: Account) -> None:
    invitation.delete()
    if invitation.study:
        log(invitation.study, by, f"Revoked an invitation as {invitation.role}.", is_internal=True)


@transaction.atomic
def accept(invitation: Invitation, username: str, password: str) -> Account:
    """With a new account, or a new password."""
    _use_up(invitation)
    account = invitation.account or Account(username=username, role=invitation.role)
    save_with_password(account, password)
    if invitation.study:
        add_member(invitation.study, account, invitation.issuer)
    return account


@transaction.atomic
def accept_signed_in(invitation: Invitation, account: Account) -> None:
    """A study's invitation never changes a role, and the site's can only raise it."""
    _use_up(invitation)
    if invitation.study:
        add_member(invitation.study, account, invitation.issuer, invitation.role == Role.ANALYST)
    else:
        account.role = max(account.role, invitation.role, key=Role.values.index)
        account.save(update_fields=["role"])


def _use_up(invitation: Invitation) -> None:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise StudyError("This link has been used.")


def _unexpired() -> QuerySet[Invitation]:
    invitations = Invitation.objects.filter(expires_at__gt=timezone.now())
    return invitations.select_related("issuer", "account", "study")


def _is_in_force(invitation: Invitation) -> bool:
    """A link lapses when its issuer can no longer give what it gives."""
    issuer = invitation.issuer
    if issuer is None:  # the link that `serve` prints for the first account
        return not Account.objects.exists()
    if invitation.study:
        return may_run(issuer, invitation.study)
    return issuer.is_active and issuer.is_administrator
