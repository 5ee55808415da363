"""The payment list: the one file that holds recruiter ids."""

from collections.abc import Iterator
from typing import NamedTuple

from studyapp.analysis.writing.tables import Table
from studyapp.analysis.writing.text_files import Csv
from studyapp.errors import StudyError
from studyapp.models import Study
from studyapp.services.database import snapshot
from studyapp.services.monitoring import player_rows

BATCH = 500
STATUSES = ("finished", "playing", "left", "withdrew")  # from the best claim to the least


class Payment(NamedTuple):
    recruiter_id: str
    completion_code: str
    status: str
    minutes: float | None
    checks_failed: int | None
    flags: str
    withdrew: bool


def payment_list(study: Study) -> Csv:
    if study.is_rehearsal:
        raise StudyError(f"{study.slug} has simulated players, and nobody to pay.")
    with snapshot():
        payments = _one_for_each_id(list(_payments(study)))
    return Csv(Table.of_rows(Payment._fields, payments))


def _payments(study: Study) -> Iterator[Payment]:
    players = list(study.players)
    for start in range(0, len(players), BATCH):
        for row in player_rows(study, players[start : start + BATCH]):
            yield Payment(
                row.player.recruiter_id,
                row.player.code_shown,
                row.status,
                row.minutes,
                row.checks_failed,
                " and ".join(row.flags),
                withdrew=False,
            )
    for withdrawal in study.withdrawals.all():
        if withdrawal.recruiter_id or withdrawal.has_finished:
            status = "finished" if withdrawal.has_finished else "withdrew"
            code = withdrawal.code_shown
            yield Payment(withdrawal.recruiter_id, code, status, None, None, "", withdrew=True)


def _one_for_each_id(payments: list[Payment]) -> list[Payment]:
    """Someone who started again is paid once, for the game that went furthest."""
    payments.sort(key=lambda payment: STATUSES.index(payment.status))
    kept, listed = [], set()
    for payment in payments:
        if not payment.recruiter_id or payment.recruiter_id not in listed:
            kept.append(payment)
            listed.add(payment.recruiter_id)
    return sorted(kept, key=lambda payment: (payment.recruiter_id, payment.completion_code))
