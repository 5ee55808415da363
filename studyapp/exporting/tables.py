"""A study's answers and participants as tidy tables. Imports nothing heavy."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import permutations
from operator import attrgetter
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Q, Sum

from studyapp.analysis import codebook
from studyapp.analysis.plan import exclusion, is_under_age
from studyapp.analysis.writing import Escape, Table
from studyapp.game.dealing import Kind
from studyapp.models import Participant, Question, Study, Trial
from studyapp.tasks.scoring import MATCHING

BATCH = 2000
# In SQL, with the time as text: the ORM's conversions would double the export's time.
SCORED_ANSWERS = """
    SELECT p.id, t.question_id, t.layout, t.number, t.right_group, t.ticked, t.score,
           t.response_ms, CAST(t.answered_at AS TEXT)
    FROM studyapp_participant p JOIN studyapp_trial t ON t.participant_id = p.id
    WHERE p.study_id = %s AND p.number IS NOT NULL AND t.kind = 'scored' AND t.score IS NOT NULL
    ORDER BY p.number, t.step
"""


class PlayerRow(NamedTuple):
    """The columns of codebook.PARTICIPANTS."""

    participant: str
    expert: bool | None
    finished: bool
    failed_checks: bool
    device: str | None
    simulated: bool
    sample: bool
    exclusion: str
    answers: int
    points: float
    checks_missed: int
    age: int | None
    gender: str
    nationality: str
    consent_version: int
    consented_at: str | None
    finished_at: str | None


class Totals(NamedTuple):
    answers: int = 0
    points: float = 0.0
    checks_missed: int = 0


class Data:
    """Use it within one snapshot of the database."""

    def __init__(self, study: Study) -> None:
        self.study, self.scoring = study, MATCHING
        self.answers = Table(list(codebook.answers(self.scoring)), self._answer_rows)
        self.participants = Table(PlayerRow._fields, self._participant_rows)

    @cached_property
    def players(self) -> dict[int, PlayerRow]:
        """By primary key."""
        study, totals_of = self.study, self._totals()
        stored = study.players.order_by("number").values_list(
            "pk",
            "number",
            "is_expert",
            "device",
            "age",
            "gender",
            "nationality",
            "consent_version",
            "consented_at",
            "finished_at",
            named=True,
        )
        players = {}
        for player in stored:
            totals = totals_of.get(player.pk, Totals())
            finished = player.finished_at is not None
            failed_checks = totals.checks_missed > study.checks_forgiven
            is_low = self.scoring.is_below_chance(totals.points, totals.answers)
            players[player.pk] = PlayerRow(
                participant=Participant.name_of(study, player.number),
                expert=player.is_expert,
                finished=finished,
                failed_checks=failed_checks,
                device=player.device or None,
                simulated=study.is_rehearsal,
                sample=study.is_sample,
                exclusion=exclusion(
                    finished,
                    failed_checks,
                    below_chance=is_low and study.excludes_below_chance,
                    under_age=is_under_age(player.age, study.minimum_age),
                ),
                answers=totals.answers,
                points=totals.points,
                checks_missed=totals.checks_missed,
                age=player.age,
                gender=player.gender,
                nationality=player.nationality,
                consent_version=player.consent_version,
                consented_at=_time(player.consented_at),
                finished_at=_time(player.finished_at),
            )
        return players

    @cached_property
    def questions(self) -> list[Question]:
        return list(self.study.questions.filter(kind=Kind.SCORED).order_by("pk"))

    def _totals(self) -> dict[int, Totals]:
        is_scored = Q(kind=Kind.SCORED)
        trials = Trial.objects.filter(participant__study=self.study, score__isnull=False)
        sums = trials.values_list("participant").annotate(
            answers=Count("pk", filter=is_scored),
            points=Sum("score", filter=is_scored, default=0.0),
            checks_missed=Count("pk", filter=Q(kind=Kind.CHECK, score__lt=1)),
        )
        return {key: Totals(*totals) for key, *totals in sums}

    def _participant_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        for player in self.players.values():
            yield player._replace(nationality=escape(player.nationality))

    def _answer_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        """The columns of codebook.answers. Cells that many rows share are made once."""
        cells_of = attrgetter(*codebook.OF_A_PLAYER)
        player_cells = {key: cells_of(player) for key, player in self.players.items()}
        is_analysed = {key: not player.exclusion for key, player in self.players.items()}
        shown_cells = {
            (question.pk, "".join(map(str, layout))): (
                *question_cells(question, escape),
                *(question.groups[index]["concept"] for index in layout),
            )
            for question in self.questions
            for layout in permutations(range(self.scoring.groups))
        }
        with connection.chunked_cursor() as cursor:
            cursor.execute(SCORED_ANSWERS, [self.study.pk])
            while rows := cursor.fetchmany(BATCH):
                for player, question, layout, trial, right, ticked, score, ms, time in rows:
                    answer_cells = (
                        is_analysed[player],
                        trial,
                        right,
                        "+".join(ticked),
                        score,
                        ms,
                        f"{time[:10]}T{time[11:19]}Z",
                    )
                    yield player_cells[player] + shown_cells[question, layout] + answer_cells


def question_cells(question: Question, escape: Escape) -> tuple[str, ...]:
    """The columns of codebook.OF_A_QUESTION. A concept starts with its method, so is no formula."""
    topic = map(escape, (question.class_name, question.model, question.layer))
    return question.method, question.groups[0]["concept"], question.name, *topic


def _time(value: datetime | None) -> str | None:
    return None if value is None else f"{value:%Y-%m-%dT%H:%M:%S}Z"
