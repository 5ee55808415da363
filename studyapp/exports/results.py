"""A study's answers, analysed."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
import numpy as np
import pandas as pd

from extraction.bundle import Fidelity
from studyapp.analysis.answers import as_answers, categorical, known_columns
from studyapp.analysis.assumptions import Filters
from studyapp.analysis.context import Context, Person
from studyapp.analysis.plan import INELIGIBLE
from studyapp.analysis.report import Report, analyse
from studyapp.analysis.writing.tables import Table
from studyapp.design.pool import DrawnQuestion
from studyapp.exports.tables import StudyTables
from studyapp.models import State, Study
from studyapp.services.database import snapshot
from studyapp.services.frozen_designs import schema_of
from studyapp.services.questions import embeddings_of, stored_questions

OVER_CLASSES_SCHEMA = 2  # earlier designs registered the interval on their own classes


def analyse_study(study: Study, filters: Filters = Filters()) -> Report:
    with snapshot():
        return StudyResults(StudyTables(study), filters).report


class StudyResults:
    def __init__(self, data: StudyTables, filters: Filters = Filters()) -> None:
        self.data, self.study, self.filters = data, data.study, filters

    @cached_property
    def questions(self) -> Table:
        return Table.of_rows(self.data.meanings["questions"], self._question_rows())

    @cached_property
    def drawn(self) -> dict[str, DrawnQuestion]:
        """The pool's questions by name."""
        stored = stored_questions(self.study, self.data.concepts)
        return {question.name: stored[question.pk] for question in self.data.questions}

    @cached_property
    def machine_scores(self) -> dict[str, float | None]:
        task = self.study.task
        if task.scoring.chance is None:
            return dict.fromkeys(question.name for question in self.data.questions)
        vectors = embeddings_of(self.data.concept_sets, self.study.square_crops)
        return {
            name: task.machine_score(question, vectors) for name, question in self.drawn.items()
        }

    @cached_property
    def report(self) -> Report:
        return analyse(self._answers(), self.context, self.filters)

    def _answers(self) -> pd.DataFrame:
        """From the very rows that are exported, so that `analyze --csv` finds the same."""
        table, scoring = self.data.answers, self.data.scoring
        cells = {}
        for column in known_columns(scoring):
            if column in table.columns:
                codes, values = table.column(scoring.score_column if column == "score" else column)
                cells[column] = categorical(np.asarray(codes), values).remove_unused_categories()
        answers = as_answers(pd.DataFrame(cells))
        bundle_of = {
            label: str(concept.concept_set) for label, concept in self.data.concepts.items()
        }
        answers["bundle"] = answers["concept"].map(bundle_of).astype(object)
        if any(score is not None for score in self.machine_scores.values()):
            answers["machine_score"] = answers["question"].map(self.machine_scores).astype(float)
        return answers

    @cached_property
    def context(self) -> Context:
        study = self.study
        players = self.data.players.values()
        return Context(
            scoring=self.data.scoring,
            methods=study.methods,
            primary=study.primary,
            method_of={condition.name: condition.method for condition in study.conditions},
            fidelities={
                str(concept_set): msgspec.convert(concept_set.fidelity, Fidelity)
                for concept_set in self.data.concept_sets
            },
            items=study.items,
            excludes_below_chance=study.excludes_below_chance,
            plan_fixes_classes=study.state != State.DRAFT
            and schema_of(study) < OVER_CLASSES_SCHEMA,
            simulated=study.is_rehearsal,
            planted=self.data.planted,
            sample=study.is_sample,
            declined=study.players_declined,
            withdrawn=study.players_withdrawn,
            people={
                player.participant: Person(
                    player.age, player.gender, player.nationality, player.replies
                )
                for player in players
            },
            ineligible={
                player.participant: player.exclusion
                for player in players
                if player.exclusion in INELIGIBLE
            },
        )

    def _question_rows(self) -> Iterator[Sequence[object]]:
        for question in self.data.questions:
            task, drawn = self.study.task, self.drawn[question.name]
            yield (
                self.study.is_rehearsal,
                self.study.is_sample,
                *self.data.question_cells(question),
                *task.export_question(drawn),
                task.shape_score(drawn),
                self.machine_scores[question.name],
            )
