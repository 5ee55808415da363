"""One player's way through a study. Every step can be sent twice and happens once.

Finding a player and taking an answer are written in SQL: the ORM would spend more time on building
these four statements than the whole request takes without it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from django.db import connection
from django.db.models import Sum
from django.utils import timezone
from django.utils.crypto import get_random_string

from studyapp import tokens
from studyapp.design.dealing import Kind
from studyapp.errors import StudyError
from studyapp.models import Participant, Stage, Study, Trial
from studyapp.models.studies import ABANDONED_AFTER
from studyapp.services.database import writing
from studyapp.services.steps import Step


class OutOfTurnError(StudyError):
    """An answer to a question that the player has not reached."""


class Answer(NamedTuple):
    step: int
    response: str
    response_ms: int
    confidence: int | None = None


@dataclass
class PlayerState:
    player_id: int
    study: Study  # cached: only its frozen design is up to date
    stage: str
    next_step: int
    is_owner: bool  # came by the private link, not by an id alone
    is_test: bool
    is_too_late: bool  # had left the game, and the study is closed


def find_player(token: str) -> PlayerState | None:
    token_hash = tokens.hash_of(token)
    recently = connection.ops.adapt_datetimefield_value(timezone.now() - ABANDONED_AFTER)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT p.id, s.id, s.frozen_hash, p.stage, p.next_step, p.token_hash, p.number, "
            "s.state = 'closed' AND p.last_seen_at <= %s AND p.finished_at IS NULL "
            "FROM studyapp_participant p JOIN studyapp_study s ON s.id = p.study_id "
            "WHERE p.token_hash = %s OR p.reentry_hash = %s",
            [recently, token_hash, token_hash],
        )
        row = cursor.fetchone()
    if row is None:
        return None
    player_id, study_id, frozen_hash, stage, next_step, owners_hash, number, is_too_late = row
    return PlayerState(
        player_id,
        _frozen_study(study_id, frozen_hash),
        stage,
        next_step,
        is_owner=owners_hash == token_hash,
        is_test=number is None,
        is_too_late=bool(is_too_late),
    )


def steps_from(state: PlayerState, first: int) -> list[Step]:
    """That step and the two after it, as far as the game goes."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT step, kind, number, question_id, layout, right_group, response "
            "FROM studyapp_trial "
            "WHERE participant_id = %s AND step BETWEEN %s AND %s ORDER BY step",
            [state.player_id, first, first + 2],
        )
        return [Step(*row) for row in cursor.fetchall()]


def advance(state: PlayerState, stage: Stage, to: Stage, fields: Mapping[str, object]) -> None:
    with writing():
        player = Participant.objects.filter(pk=state.player_id, stage=stage)
        player.update(stage=to, last_seen_at=timezone.now(), **fields)


def record_answer(state: PlayerState, step: Step, answer: Answer) -> bool:
    """Commit the answer with its time, and move the player on. False if one stands already."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    _, response, response_ms, confidence = answer
    score = state.study.task.score(response, step.right_group, step.kind)
    is_last = step.step + 1 == state.study.rules.steps
    with writing(savepoint=False), connection.cursor() as cursor:
        # Of several requests for one step, only one finds the player still there.
        cursor.execute(
            "UPDATE studyapp_participant SET next_step = next_step + 1, last_seen_at = %s "
            "WHERE id = %s AND stage = 'playing' AND next_step = %s",
            [now, state.player_id, step.step],
        )
        is_new = bool(cursor.rowcount)
        if is_new:
            cursor.execute(
                "UPDATE studyapp_trial SET response = %s, score = %s, response_ms = %s, "
                "confidence = %s, answered_at = %s WHERE participant_id = %s AND step = %s",
                [response, score, response_ms, confidence, now, state.player_id, step.step],
            )
        if is_new and is_last:
            _finish(state)
    if is_new:
        state.stage = _stage_after_game(state.study) if is_last else Stage.PLAYING
        state.next_step = step.step + 1
        return True
    player = Participant.objects.filter(pk=state.player_id).first()
    if player is None or step.step >= player.next_step:
        raise OutOfTurnError
    state.stage, state.next_step = player.stage, player.next_step
    return False


def is_stored(state: PlayerState, answer: Answer) -> bool:
    """Whether this very answer stands: a page that retries sends it again to the millisecond."""
    return Trial.objects.filter(participant=state.player_id, **answer._asdict()).exists()


def points_of(state: PlayerState) -> float | None:
    """None if no answer has a score."""
    scored = Trial.objects.filter(participant=state.player_id, kind=Kind.SCORED)
    points: float | None = scored.aggregate(points=Sum("score"))["points"]
    return points


def _stage_after_game(study: Study) -> Stage:
    return Stage.AFTER if study.questions_after else Stage.FINISHED


def _finish(state: PlayerState) -> None:
    """The exit is stored as it is now, since the study's may change."""
    player = Participant.objects.filter(pk=state.player_id)
    recruiter_id, exits = player.values_list("recruiter_id", "study__exits").get()
    finished_before = state.study.players.filter(recruiter_id=recruiter_id).exclude(
        finished_at=None
    )
    player.update(
        stage=_stage_after_game(state.study),
        finished_at=timezone.now(),
        is_repeat=bool(recruiter_id) and finished_before.exists(),
        completion_code=get_random_string(8, tokens.LETTERS),
        exit_template=exits.get("completed", ""),
    )


@lru_cache(maxsize=64)
def _frozen_study(study_id: int, _frozen_hash: str) -> Study:
    return Study.objects.get(pk=study_id)
