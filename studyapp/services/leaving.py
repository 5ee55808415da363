"""Taking a player out of a study: at their wish, for their age, or as a test game."""

from django.db.models import F, Q

from studyapp import tokens
from studyapp.errors import StudyError
from studyapp.models import Account, LinkState, Participant, Payee, Stage, State, Study, Withdrawal
from studyapp.runtime import scratch
from studyapp.services.database import scrub, writing
from studyapp.services.studies import locked, log, seen_lately


def withdraw(study: Study, withdrawal_hash: str, by: Account | None = None) -> Withdrawal | None:
    """Delete a player with all their answers, but not their claim to be paid.

    Doing it again gives the same result. None if there never was such a player.
    """
    players = study.participants.filter(withdrawal_hash=withdrawal_hash)
    withdrawals = study.withdrawals.filter(withdrawal_hash=withdrawal_hash)
    if not players.exists():  # a wrong code must not take the lock from those who play
        return withdrawals.first()
    with writing():
        locked(study)
        player = players.select_for_update().first()
        if player is None:
            return withdrawals.first()
        claim = {field.name: getattr(player, field.name) for field in Payee._meta.fields}
        withdrawal = Withdrawal(study=study, **claim)
        if not player.is_test:
            withdrawal.save()
            Study.objects.filter(pk=study.pk).update(players_withdrawn=F("players_withdrawn") + 1)
            if by:
                log(study, by, "Deleted a player's data at their request.")
        player.delete()
    _erase_traces()
    return withdrawal


def find_withdrawal(token: str) -> Withdrawal | None:
    token_hash = tokens.hash_of(token)
    withdrawals = Withdrawal.objects.filter(Q(token_hash=token_hash) | Q(reentry_hash=token_hash))
    return withdrawals.select_related("study").first()


def turn_away_too_young(player: Participant) -> None:
    """As if they had never come: not even a count remains."""
    with writing():
        locked(player.study)
        deleted, _ = Participant.objects.filter(pk=player.pk, stage=Stage.ABOUT).delete()
        if deleted and not player.is_test:
            _uncount_start(player.study)
            player.study.single_use_links.filter(code=player.recruiter_id).update(
                state=LinkState.UNUSED
            )
    _erase_traces()


def mark_as_test(study: Study, player_id: int, by: Account) -> None:
    """For a researcher's own game, played without signing in. The preregistration reports it."""
    with writing():
        locked(study)
        if player := study.players.filter(pk=player_id).first():
            log(study, by, f"Marked {player} as a researcher’s test game, which counts nowhere.")
            study.players.filter(pk=player_id).update(number=None)
            _uncount_start(study)


def forget_recruiter_id(study: Study, withdrawal_id: int, by: Account) -> None:
    """For someone who withdrew, and has been paid or does not want to be."""
    with writing():
        withdrawals = study.withdrawals.filter(pk=withdrawal_id).exclude(recruiter_id="")
        if withdrawals.update(recruiter_id=""):
            log(study, by, "Deleted the recruiter id of a player who withdrew.")
    _erase_traces()


def purge_recruiter_ids(study: Study, by: Account | None) -> None:
    with writing():
        study = locked(study)
        if study.state != State.CLOSED:
            raise StudyError("Close the study first: without ids, a player could start again.")
        if seen_lately(study).exclude(stage=Stage.FINISHED).exists():
            raise StudyError(
                "Someone is still playing, and could not be paid without their id. "
                "Wait until they finish, or have been away for 30 minutes."
            )
        study.participants.update(recruiter_id="", entry="")
        study.withdrawals.update(recruiter_id="")
        study.ids_purged = True
        study.save(update_fields=["ids_purged"])
        log(study, by, "Purged the recruiter ids.")
    _erase_traces()


def _uncount_start(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(players_started=F("players_started") - 1)


def _erase_traces() -> None:
    scrub()
    scratch.sweep()
