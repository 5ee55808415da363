"""A study's answers, analysed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter

import pandas as pd

from studyapp.analysis import codebook
from studyapp.analysis.answers import as_answers, categorical_frame, known_columns
from studyapp.analysis.assumptions import Filters
from studyapp.analysis.context import Context, Person
from studyapp.analysis.plan import INELIGIBLE
from studyapp.analysis.report import Report, analyse
from studyapp.analysis.writing import Escape, Table
from studyapp.design.pool import DrawnQuestion
from studyapp.exports.tables import StudyTables, question_cells
from studyapp.models import State, Study
from studyapp.services.database import snapshot
from studyapp.services.frozen_designs import schema_of
from studyapp.services.library import concepts_by_label
from studyapp.services.questions import embeddings_of, stored_questions

OVER_CLASSES_SCHEMA = 2  # earlier designs registered the interval on their own classes


def analyse_study(study: Study, filters: Filters = Filters()) -> Report:
    with snapshot():
        return StudyResults(StudyTables(study), filters).report


class StudyResults:
    def __init__(self, data: StudyTables, filters: Filters = Filters()) -> None:
        self.data, self.study, self.filters = data, data.study, filters
        self.questions = Table(list(codebook.questions(self.study.task)), self._question_rows)

    @cached_property
    def drawn(self) -> dict[str, DrawnQuestion]:
        """The pool's questions by name."""
        stored = stored_questions(self.study, concepts_by_label(self.study.concept_sets.all()))
        return {question.name: stored[question.pk] for question in self.data.questions}

    @cached_property
    def machine_scores(self) -> dict[str, float | None]:
        vectors = embeddings_of(self.study.concept_sets.all(), self.study.square_crops)
        task = self.study.task
        return {
            name: task.machine_score(question, vectors) for name, question in self.drawn.items()
        }

    @cached_property
    def report(self) -> Report:
        return analyse(self._answers(), self._context(), self.filters)

    def _answers(self) -> pd.DataFrame:
        """From the very rows that are exported, so that `analyze --csv` finds the same."""
        table, columns = self.data.answers, known_columns(self.data.scoring)
        known_cells = itemgetter(*map(table.columns.index, columns))
        score_at = table.columns.index("score")
        scored = (known_cells(row) for row in table.rows(str) if row[score_at] is not None)
        answers = as_answers(categorical_frame(scored, columns))
        if any(score is not None for score in self.machine_scores.values()):
            answers["machine_score"] = answers["question"].map(self.machine_scores).astype(float)
        return answers

    def _context(self) -> Context:
        study = self.study
        players = self.data.players.values()
        return Context(
            scoring=self.data.scoring,
            methods=study.methods,
            excludes_below_chance=study.excludes_below_chance,
            plan_fixes_classes=study.state != State.DRAFT
            and schema_of(study) < OVER_CLASSES_SCHEMA,
            simulated=study.is_rehearsal,
            sample=study.is_sample,
            declined=study.players_declined,
            withdrawn=study.players_withdrawn,
            people={
                player.participant: Person(player.age, player.gender, player.nationality)
                for player in players
            },
            ineligible={
                player.participant: player.exclusion
                for player in players
                if player.exclusion in INELIGIBLE
            },
        )

    def _question_rows(self, escape: Escape) -> Iterator[Sequence[object]]:
        for question in self.data.questions:
            task, drawn = self.study.task, self.drawn[question.name]
            yield (
                self.study.is_rehearsal,
                self.study.is_sample,
                *question_cells(question, escape),
                *task.export_question(drawn),
                task.shape_score(drawn),
                self.machine_scores[question.name],
            )
