"""Finding studies, and what can change once one is published. Every change is logged."""

from dataclasses import dataclass, fields

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from studyapp.design.recruiting import SINGLE_USE
from studyapp.errors import StudyError
from studyapp.models import Account, Amendment, Event, Participant, State, Study
from studyapp.models.studies import ABANDONED_AFTER


@dataclass(frozen=True)
class Move:
    sources: tuple[State, ...]
    target: State
    text: str


@dataclass(frozen=True)
class Recruiting:
    """Named as in Study."""

    recruiter: str
    id_parameter: str
    exits: dict[str, str]
    requires_signed_links: bool
    target_players: int | None


MOVES = {
    "pause": Move((State.OPEN,), State.PAUSED, "Paused the study."),
    "resume": Move((State.PAUSED,), State.OPEN, "Resumed the study."),
    "close": Move((State.OPEN, State.PAUSED), State.CLOSED, "Closed the study."),
}


def get_study(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.order_by("-pk").values_list("slug", flat=True)[:20])
    raise StudyError(f"There is no study {slug!r}. There are: {known or 'none yet'}.")


def locked(study: Study) -> Study:
    """As it is now, and until the transaction ends."""
    try:
        return Study.objects.select_for_update().get(pk=study.pk)
    except Study.DoesNotExist as error:
        raise StudyError(f"{study.slug} has been deleted.") from error


def locked_unchanged(study: Study) -> Study:
    """For a change that was decided on `study` as it was read."""
    current = locked(study)
    if current.revision != study.revision:
        raise StudyError(f"{study.slug} has just been changed elsewhere. Please try again.")
    return current


def log(study: Study, by: Account | None, text: str, is_internal: bool = False) -> None:
    name = by.username if by else ""
    Event.objects.create(study=study, by=name, text=text, is_internal=is_internal)
    Study.objects.filter(pk=study.pk).update(revision=F("revision") + 1)
    study.refresh_from_db(fields=["revision"])


def log_target_change(study: Study, target: int | None, by: Account | None) -> None:
    if target != study.target_players:
        before, after = study.target_players or "none", target or "none"
        log(study, by, f"Changed the target from {before} to {after}.")


def seen_lately(study: Study) -> QuerySet[Participant]:
    return study.players.filter(last_seen_at__gt=timezone.now() - ABANDONED_AFTER)


@transaction.atomic
def move(study: Study, action: str, by: Account | None) -> str:
    wanted, study = MOVES[action], locked(study)
    if study.state != wanted.target:
        if study.state not in wanted.sources:
            raise StudyError(f"Cannot {action} {study.slug}: its state is {study.state}.")
        study.state = wanted.target
        study.save(update_fields=["state"])
        log(study, by, wanted.text)
    return wanted.text


@transaction.atomic
def set_recruiting(study: Study, recruiting: Recruiting, by: Account | None) -> None:
    study = locked_unchanged(study)
    old, new = study.recruiter, recruiting.recruiter
    if study.players_started and old != new and (old, new) != ("link", SINGLE_USE):
        raise StudyError(
            "Players have started, so the service cannot change. Copy the study, or if those games "
            "are your own and not withdrawn, mark them as tests on the Players page."
        )
    log_target_change(study, recruiting.target_players, by)
    names = [field.name for field in fields(Recruiting)]
    changed = [name for name in names if getattr(study, name) != getattr(recruiting, name)]
    for name in changed:
        setattr(study, name, getattr(recruiting, name))
    study.save(update_fields=changed)
    if set(changed) - {"target_players"}:
        signed = ", with signed links only" if study.requires_signed_links else ""
        log(study, by, f"Set up recruiting: {study.service.label}{signed}.")


@transaction.atomic
def amend_consent(study: Study, text: str, reason: str, by: Account | None) -> None:
    """For players who start from now on. Each player's record says which version they saw."""
    study = locked_unchanged(study)
    version, current = study.current_consent()
    if study.state in (State.DRAFT, State.CLOSED):
        raise StudyError("Only the consent text of an open or paused study can be amended.")
    if text == current:
        raise StudyError("The text is unchanged.")
    Amendment.objects.create(study=study, version=version + 1, text=text)
    log(study, by, f"Amended the consent text to version {version + 1}: {reason}")
