"""A study's answers and participants as tidy tables. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice, starmap
from math import fsum
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast, Left

from studyapp.analysis import codebook
from studyapp.analysis.plan import exclusion, ineligibility
from studyapp.analysis.writing.tables import Block, CodedColumn, Table
from studyapp.design.dealing import Kind
from studyapp.design.questionnaire import Reply
from studyapp.models import Concept, ConceptSet, Participant, Question, Study, Trial
from studyapp.services.library import concepts_by_label

BATCH = 2000
MANY_ANSWERS = 100_000  # with more, a file of them might exceed 2 GB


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

    def question_cells(self, question: Question) -> tuple[str, ...]:
        """The columns of codebook.OF_A_QUESTION."""
        topic = question.class_name, question.model, question.layer
        return question.method, self.concept_of(question), question.name, *topic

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

    @cached_property
    def participants(self) -> Table:
        ticks, columns = [True] * len(self.study.consent_items), list(self.study.items)
        rows = (
            [*cells, *ticks, *map(replies.get, columns)]
            for *cells, replies in self.players.values()
        )
        return Table.of_rows(self.meanings["participants"], rows)

    @cached_property
    def answers(self) -> Table:
        """The columns of codebook.answers."""
        task, stored = self.study.task, self._stored_answers()
        question_of = {question.pk: question for question in self.questions}
        player, question, response = stored["player"], stored["question"], stored["response"]
        players = [self.players[key] for key in player.values]
        questions = [question_of[key] for key in question.values]
        player_cells = list(map(attrgetter(*codebook.OF_A_PLAYER), players))
        question_cells = list(map(self.question_cells, questions))
        responses = list(starmap(task.export_answer, response.values))
        blocks = [
            Block(codebook.OF_A_PLAYER, player_cells, player.codes),
            Block(codebook.OF_A_QUESTION, question_cells, question.codes),
            *self._group_blocks(questions, question, stored["layout"]),
            player.block("analysed", [not row.exclusion for row in players]),
            stored["trial"].block("trial"),
            Block(list(task.answer_columns()), responses, response.codes),
            stored["score"].block("score"),
            stored["response_ms"].block("response_ms"),
            stored["second"].block(
                "answered_at", [f"{time[:10]}T{time[11:]}Z" for time in stored["second"].values]
            ),
        ]
        importances = [self.importances.get(self.concept_of(each)) for each in questions]
        optional = {
            "confidence": stored["confidence"].block("confidence"),
            "importance": question.block("importance", importances),
            "planted": question.block("planted", [self.planted] * len(questions)),
        }
        return Table([*blocks, *(optional[column] for column in self._optional)])

    @property
    def is_large(self) -> bool:
        return len(self.answers) > MANY_ANSWERS

    def _stored_answers(self) -> dict[str, CodedColumn]:
        fields: dict[str, str | Left] = {
            "player": "participant",
            "question": "question",
            "layout": "layout",
            "trial": "number",
            "score": "score",
            "response_ms": "response_ms",
            "confidence": "confidence",
            # Parsing the times would double the export's time.
            "second": Left(Cast("answered_at", TextField()), len("2000-01-01 12:00:00")),
        }
        trials = self._answered_trials().filter(kind=Kind.SCORED)
        ordered = trials.order_by("participant__number", "step")
        rows = ordered.values_list(*fields.values(), "response", "right_group").iterator()
        stored = {name: CodedColumn() for name in [*fields, "response"]}
        while batch := list(islice(rows, BATCH)):
            *columns, responses, right_groups = zip(*batch, strict=True)
            columns.append(tuple(zip(responses, right_groups, strict=True)))
            for coded, cells in zip(stored.values(), columns, strict=True):
                coded.extend(cells)
        return stored

    def _group_blocks(
        self, questions: list[Question], question: CodedColumn, layout: CodedColumn
    ) -> Iterator[Block]:
        """The concept at each position."""
        concepts = [[group["concept"] for group in each.groups] for each in questions]
        for position, column in enumerate(self.scoring.group_columns):
            groups = [int(order[position]) for order in layout.values]
            shown = CodedColumn()
            shown.extend(
                concepts[of_question][groups[of_layout]]
                for of_question, of_layout in zip(question.codes, layout.codes, strict=True)
            )
            yield shown.block(column)

    @cached_property
    def codebook(self) -> Table:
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
        rows = (
            (table, column, meaning)
            for table, meanings in (self.meanings | {"design": design}).items()
            for column, meaning in meanings.items()
        )
        return Table.of_rows(("table", "column", "meaning"), rows)

    def _answered_trials(self) -> QuerySet[Trial]:
        """Without those of test games."""
        return Trial.objects.filter(
            participant__study=self.study,
            participant__number__isnull=False,
            answered_at__isnull=False,
        )


def _time(value: datetime | None) -> str | None:
    return None if value is None else f"{value:%Y-%m-%dT%H:%M:%S}Z"
