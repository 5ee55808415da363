"""Who may start, and who has been here before. The study's row is the lock that holds the quota."""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from random import Random

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from studyapp import tokens
from studyapp.errors import StudyError
from studyapp.models import LinkState, Participant, Payee, Stage, State, Study, Trial
from studyapp.services.database import insert_rows, writing
from studyapp.services.steps import deal_steps, next_start
from studyapp.services.studies import locked, log

DECLINES_REMEMBERED = 50


class NoPlaceError(StudyError):
    """The message is the reason that `refusal` gives."""


class RushError(StudyError):
    """Over the limit of starts a minute."""


@dataclass(frozen=True)
class Arrival:
    """Someone at a study's link."""

    recruiter_id: str = ""
    is_signed: bool = False  # the service has vouched for the id
    is_test: bool = False  # one of the study's researchers, trying it out


def refusal(study: Study, arrival: Arrival) -> str | None:
    """Why a newcomer gets no place now. Whoever has one keeps it."""
    if arrival.is_test and study.state != State.CLOSED:
        return None
    if study.has_single_use_links and not has_unused_link(study, arrival.recruiter_id):
        return "used_link" if arrival.recruiter_id else "no_link"
    if study.state != State.OPEN:
        return str(study.state)
    return "full" if study.is_full else None


def has_unused_link(study: Study, code: str) -> bool:
    return study.single_use_links.filter(code=code, state=LinkState.UNUSED).exists()


def earlier_game(study: Study, arrival: Arrival) -> Payee | None:
    """The game that an id leads back to.

    An id that anyone could guess opens no unfinished game, and starts one of its own instead.
    """
    if arrival.is_test or not arrival.recruiter_id:
        return None
    games = study.players.filter(recruiter_id=arrival.recruiter_id)
    withdrawn = study.withdrawals.filter(recruiter_id=arrival.recruiter_id)
    for finished in (games.exclude(completion_code=""), withdrawn.exclude(completion_code="")):
        if game := finished.first():
            return game
    return None if study.service.is_guessable(arrival.recruiter_id) else games.first()


def start_player(study: Study, arrival: Arrival, entry: str, consent_version: int) -> str:
    """Record consent, deal the game, and return the token of a link to it.

    The same `entry` is the same player.
    """
    if study.is_rehearsal:
        raise StudyError(f"{study.slug} is not open to people.")
    token = private_token(study, entry, arrival.recruiter_id)
    with writing():
        # The lock comes first, so that a double click's second request finds the first's player.
        study = locked(study)
        if has_started(study, token):
            return token
        if earlier := earlier_game(study, arrival):
            return _way_back(earlier, arrival)
        if reason := refusal(study, arrival):
            raise NoPlaceError(reason)
        if arrival.is_signed and not study.requires_signed_links:
            _require_signed_links(study)
        if study.has_single_use_links and not arrival.is_test:
            study.single_use_links.filter(code=arrival.recruiter_id).update(state=LinkState.USED)
        number = None if arrival.is_test else _count_start(study)
        turn = secrets.randbelow(10_000) if number is None else number - 1
        token_hash, now = tokens.hash_of(token), timezone.now()
        player = Participant.objects.create(
            study=study,
            number=number,
            first_slot=next_start(study, turn),
            entry=entry if arrival.recruiter_id else "",
            token_hash=token_hash,
            reentry_hash=tokens.hash_of(reentry_token(token_hash)),
            withdrawal_hash=tokens.withdrawal_hash(tokens.withdrawal_code(token)),
            recruiter_id=arrival.recruiter_id,
            consent_version=consent_version,
            consented_at=now,
            last_seen_at=now,
        )
        # Unseeded: a player who knew the study's seed could work out where the right groups stand.
        steps = deal_steps(study, turn, Random(), start=player.first_slot)
        insert_rows(Trial, [{"participant_id": player.pk, **step._asdict()} for step in steps])
    return token


def private_token(study: Study, entry: str, recruiter_id: str) -> str:
    return tokens.derive("resume", f"{study.frozen_hash}/{study.pk}/{entry}/{recruiter_id}")


def reentry_token(token_hash: str) -> str:
    """What an id alone opens: the game from here on, but no score, answer or withdrawal code."""
    return tokens.derive("reentry", token_hash)


def has_started(study: Study, token: str) -> bool:
    token_hash = tokens.hash_of(token)
    return (
        study.participants.filter(token_hash=token_hash).exists()
        or study.withdrawals.filter(token_hash=token_hash).exists()
    )


def count_decline(study: Study, entry: str) -> None:
    """Once for each consent form, however often it is sent."""
    with writing():
        recent = locked(study).recent_declines
        if not entry or entry not in recent:
            Study.objects.filter(pk=study.pk).update(
                players_declined=F("players_declined") + 1,
                recent_declines=[*recent, entry][-DECLINES_REMEMBERED:],
            )


def _way_back(game: Payee, arrival: Arrival) -> str:
    """The private link itself, if the id is vouched for or the game holds nothing yet.

    The second is what someone needs whose reply to "I agree" was lost.
    """
    if isinstance(game, Participant) and (arrival.is_signed or game.stage == Stage.ABOUT):
        token = private_token(game.study, game.entry, game.recruiter_id)
        if tokens.hash_of(token) == game.token_hash:
            return token
    return reentry_token(game.token_hash)


def _count_start(study: Study) -> int:
    """Returns the new player's number."""
    # If the start that many before this one is recent, they all are.
    earlier = study.players.filter(number__lte=study.last_number + 1 - settings.STARTS_PER_MINUTE)
    latest = earlier.order_by("-number").values_list("consented_at", flat=True).first()
    if latest and latest > timezone.now() - timedelta(minutes=1):
        raise RushError
    study.last_number += 1
    study.players_started += 1
    study.save(update_fields=["last_number", "players_started"])
    return study.last_number


def _require_signed_links(study: Study) -> None:
    study.requires_signed_links = True
    study.save(update_fields=["requires_signed_links"])
    log(study, None, "Prolific signs this study’s links, so unsigned ones are refused from now on.")
