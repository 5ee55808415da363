"""A study's answers and participants as tidy tables. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from math import fsum
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast

from studyapp.analysis import codebook
from studyapp.analysis.plan import exclusion, ineligibility
from studyapp.analysis.writing import Escape, Table
from studyapp.design.dealing import Kind
from studyapp.design.questionnaire import Reply
from studyapp.models import Concept, ConceptSet, Participant, Question, Study, Trial
from studyapp.services.library import concepts_by_label

CELLS_KEPT = 2**15  # sets of cells that many rows share


class PlayerRow(NamedTuple):
    """The columns of codebook.participants that every study has, and then the replies."""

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
    replies: dict[str, Reply]


class Totals(NamedTuple):
    answers: int = 0
    points: float = 0.0
    checks_missed: int = 0


class StudyTables:
    """Use it within one snapshot of the database."""

    def __init__(self, study: Study) -> None:
        self.study, self.scoring = study, study.task.scoring
        self.planted = ", ".join(study.planted)
        applies = {
            "confidence": study.asks_confidence,
            "importance": self.importances,
            "planted": self.planted,
        }
        self._optional = [column for column in codebook.OPTIONAL if applies[column]]
        self.meanings = {
            "answers": codebook.answers(study.task, study.expert_question, self._optional),
            "participants": codebook.participants(
                study.expert_question, study.consent_items, study.items
            ),
            "questions": codebook.questions(study.task),
        }
        self.answers = Table(list(self.meanings["answers"]), self._answer_rows)
        self.participants = Table(list(self.meanings["participants"]), self._participant_rows)
        self.codebook = Table(("table", "column", "meaning"), self._codebook_rows)

    @cached_property
    def concept_sets(self) -> list[ConceptSet]:
        return sorted(self.study.concept_sets.all(), key=str)

    @cached_property
    def concepts(self) -> dict[str, Concept]:
        """By label."""
        return concepts_by_label(self.concept_sets)

    @cached_property
    def importances(self) -> dict[str, float]:
        """By label: each tested concept's share within its bundle. Empty unless all have one."""
        tested: defaultdict[ConceptSet, set[Concept]] = defaultdict(set)
        for question in self.questions:
            concept = self.concepts[self.concept_of(question)]
            tested[concept.concept_set].add(concept)
        shares = {}
        for concept_set, concepts in tested.items():
            sizes = concept_set.own_importances
            if any(concept.name not in sizes for concept in concepts):
                return {}
            total = fsum(sizes[concept.name] for concept in concepts)
            for concept in concepts:
                shares[str(concept)] = round(sizes[concept.name] / total, 12) if total else 0.0
        return shares

    def concept_of(self, question: Question) -> str:
        label: str = question.groups[self.study.task.subject]["concept"]
        return label

    def question_cells(self, question: Question, escape: Escape) -> tuple[str, ...]:
        """The columns of codebook.OF_A_QUESTION. A concept starts with its method: no formula."""
        topic = map(escape, (question.class_name, question.model, question.layer))
        return escape(question.method), self.concept_of(question), question.name, *topic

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
            "replies",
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
                replies=player.replies,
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
                answers=Count("pk", filter=is_scored),
                points=Sum("score", filter=is_scored, default=0.0),
                checks_missed=Count("pk", filter=Q(kind=Kind.CHECK, score__lt=1)),
            )
        )
        return {key: Totals(*totals) for key, *totals in sums}

    def _participant_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        ticks, columns = [True] * len(self.study.consent_items), list(self.study.items)
        for player in self.players.values():
            *cells, _ = player
            row = [*cells, *ticks, *map(player.replies.get, columns)]
            yield _escaped(row, escape)

    def _answer_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        """The columns of codebook.answers. Cells that many rows share are made once."""
        task, questions = self.study.task, {question.pk: question for question in self.questions}
        cells_of = attrgetter(*codebook.OF_A_PLAYER)
        player_cells = {key: cells_of(player) for key, player in self.players.items()}
        is_analysed = {key: not player.exclusion for key, player in self.players.items()}
        question_cells = {key: self.question_cells(questions[key], escape) for key in questions}

        @lru_cache(CELLS_KEPT)
        def shown_cells(question: int, layout: str) -> tuple[str, ...]:
            groups = (
                []
                if task.scoring.is_in_words
                else [questions[question].groups[int(index)] for index in layout]
            )
            return *question_cells[question], *(group["concept"] for group in groups)

        @lru_cache(CELLS_KEPT)
        def response_cells(response: str, right: int) -> list[object]:
            return _escaped(task.export_answer(response, right), escape)

        @lru_cache(CELLS_KEPT)
        def optional_cells(question: int, confidence: int | None) -> list[object]:
            importance = self.importances.get(self.concept_of(questions[question]))
            cells = {"confidence": confidence, "importance": importance, "planted": self.planted}
            return _escaped([cells[column] for column in self._optional], escape)

        trials = self._answered_trials().filter(kind=Kind.SCORED)
        rows = trials.order_by("participant__number", "step").values_list(
            *("participant", "question", "layout", "number", "right_group", "response", "score"),
            *("response_ms", "confidence"),
            Cast("answered_at", TextField()),  # parsing the times would double the export's time
        )
        for row in rows.iterator():
            player, question, layout, trial, right, response, score, ms, confidence, time = row
            yield (
                *player_cells[player],
                *shown_cells(question, layout),
                is_analysed[player],
                trial,
                *response_cells(response, right),
                score,
                ms,
                f"{time[:10]}T{time[11:19]}Z",
                *optional_cells(question, confidence),
            )

    def _codebook_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        """After the tables' columns comes what players read."""
        study = self.study
        design = {
            "task": study.task.label,
            "conditions": "; ".join(f"{each.name}: {each.bundles}" for each in study.conditions),
            "primary": study.primary or "None: every pair is tested.",
            "score_shown": "Players saw their score."
            if study.shows_score
            else "Players saw no score.",
            "consent_version_1": study.consent_text,
            **{
                f"consent_version_{amendment.version}": amendment.text
                for amendment in study.amendments.order_by("version")
            },
            "instructions": study.instructions_text or "The task's own.",
            "debriefing": study.debrief_text or "None.",
        }
        for table, meanings in (self.meanings | {"design": design}).items():
            for column, meaning in meanings.items():
                yield table, column, escape(meaning)

    def _answered_trials(self) -> QuerySet[Trial]:
        """Without those of test games."""
        return Trial.objects.filter(
            participant__study=self.study,
            participant__number__isnull=False,
            answered_at__isnull=False,
        )


def _escaped(cells: Sequence[object], escape: Escape) -> list[object]:
    return [escape(cell) if isinstance(cell, str) else cell for cell in cells]


def _time(value: datetime | None) -> str | None:
    return None if value is None else f"{value:%Y-%m-%dT%H:%M:%S}Z"
