"""A study's answers and participants as tidy tables. Imports nothing heavy."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import permutations
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast

from studyapp.analysis import codebook
from studyapp.analysis.plan import exclusion, ineligibility
from studyapp.analysis.writing import Escape, Table
from studyapp.design.dealing import Kind
from studyapp.models import Participant, Question, Study, Trial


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


class StudyTables:
    """Use it within one snapshot of the database."""

    def __init__(self, study: Study) -> None:
        self.study, self.scoring = study, study.task.scoring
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
            "is_repeat",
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
                    ineligible=ineligibility(player.age, study.minimum_age, player.is_repeat),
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
        sums = (
            self._answered_trials()
            .values_list("participant")
            .annotate(
                answers=Count("score", filter=is_scored),
                points=Sum("score", filter=is_scored, default=0.0),
                checks_missed=Count("pk", filter=Q(kind=Kind.CHECK, score__lt=1)),
            )
        )
        return {key: Totals(*totals) for key, *totals in sums}

    def _participant_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        for player in self.players.values():
            yield player._replace(nationality=escape(player.nationality))

    def _answer_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        """The columns of codebook.answers. Cells that many rows share are made once."""
        task = self.study.task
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
        trials = self._answered_trials().filter(kind=Kind.SCORED)
        rows = trials.order_by("participant__number", "step").values_list(
            "participant",
            "question",
            "layout",
            "number",
            "right_group",
            "response",
            "score",
            "response_ms",
            Cast("answered_at", TextField()),  # parsing the times would double the export's time
        )
        for player, question, layout, trial, right, response, score, ms, time in rows.iterator():
            answer_cells = (
                is_analysed[player],
                trial,
                right,
                escape(task.export_response(response)),
                score,
                ms,
                f"{time[:10]}T{time[11:19]}Z",
            )
            yield player_cells[player] + shown_cells[question, layout] + answer_cells

    def _answered_trials(self) -> QuerySet[Trial]:
        """Without those of test games."""
        return Trial.objects.filter(
            participant__study=self.study,
            participant__number__isnull=False,
            answered_at__isnull=False,
        )


def question_cells(question: Question, escape: Escape) -> tuple[str, ...]:
    """The columns of codebook.OF_A_QUESTION. A concept starts with its method, so is no formula."""
    topic = map(escape, (question.class_name, question.model, question.layer))
    return question.method, question.groups[0]["concept"], question.name, *topic


def _time(value: datetime | None) -> str | None:
    return None if value is None else f"{value:%Y-%m-%dT%H:%M:%S}Z"
