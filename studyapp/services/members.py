"""Who sees a study, and who runs it."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from studyapp.errors import StudyError
from studyapp.models import Account, Invitation, Role, Study
from studyapp.services.studies import locked, log


def visible_to(account: Account) -> QuerySet[Study]:
    """Its own. A study without an active researcher falls to the administrators."""
    memberships = Study.members.through.objects.filter(account__is_active=True)
    condition = Q(pk__in=memberships.filter(account=account).values("study"))
    if account.is_administrator:
        as_analyst = Study.analysts.through.objects.filter(
            study=OuterRef("study"), account=OuterRef("account")
        )
        as_researcher = memberships.exclude(account__role=Role.ANALYST).exclude(Exists(as_analyst))
        condition |= ~Q(pk__in=as_researcher.values("study"))
    return Study.objects.filter(condition)


def may_run(account: Account, study: Study) -> bool:
    if not (account.is_active and account.is_researcher):
        return False
    researchers = list(study.researchers)
    return account in researchers or (account.is_administrator and not researchers)


@transaction.atomic
def add_member(
    study: Study, account: Account, by: Account | None, as_analyst: bool = False
) -> None:
    study = locked(study)
    if by and by != account and not study.researchers.exists():
        _add(study, by, by, as_analyst=False)  # or the administrator would lose sight of it
    if not study.researchers.contains(account):
        _add(study, account, by, as_analyst)


@transaction.atomic
def remove_member(study: Study, account: Account, by: Account) -> None:
    study = locked(study)
    if not study.members.contains(account):
        return
    if list(study.researchers) == [account]:
        raise StudyError("A study keeps at least one researcher.")
    study.members.remove(account)
    study.analysts.remove(account)
    log(study, by, f"Removed {account} from the members.", is_internal=True)
    # Nobody knows who holds an open invitation, and it may be the one who was removed.
    if Invitation.objects.filter(study=study).delete()[0]:
        log(study, by, "Revoked all open invitations.", is_internal=True)


def _add(study: Study, account: Account, by: Account | None, as_analyst: bool) -> None:
    study.members.add(account)
    if as_analyst and account.is_researcher:
        study.analysts.add(account)
    else:
        study.analysts.remove(account)
    role = Role.ANALYST if as_analyst else account.role
    log(study, by, f"Added {account} as {role}.", is_internal=True)
