"""The table of answers that the analysis works on: a data frame with one row for each answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, cycle
from operator import getitem

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from studyapp.tasks.scoring import Scoring

REQUIRED = ("participant", "method", "score")
NAMES = ("concept", "question", "class", "model")
FLAGS = ("finished", "failed_checks", "analysed", "simulated", "sample")
BEHAVIOUR = ("device", "ticked", "right_group", "response_ms")
# Read only from this app's own tables, since others may mean anything by these names.
OF_AN_EXPORT = ("description", "confidence", "importance", "planted")
# All other columns are categories.
TYPES = {
    "score": "float64",
    "expert": "boolean",
    "right_group": "int8",
    "response_ms": "float64",
    "confidence": "float64",
    "importance": "float64",
    **dict.fromkeys(FLAGS, "bool"),
}
# Other people's tables may number concepts and questions anew within any of the columns before.
CONCEPT_KEY = ("method", "model", "class", "concept")
QUESTION_KEY = (*CONCEPT_KEY, "question")


def known_columns(scoring: Scoring, is_export: bool = True) -> list[str]:
    columns = [*REQUIRED, "expert", *NAMES, *FLAGS, *BEHAVIOUR, *scoring.group_columns]
    return [*columns, *OF_AN_EXPORT] if is_export else columns


def present(answers: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column in answers]


def categorical_frame(rows: Iterable[Sequence[object]], columns: Sequence[str]) -> pd.DataFrame:
    """Each cell is coded as it comes, so a million rows of text are never in memory at once."""
    # For each column, a dict that gives a value the next free code when it first sees it.
    code_books: list[dict[object, int]] = [defaultdict(count().__next__) for _ in columns]
    cells = chain.from_iterable(rows)
    codes = np.fromiter(map(getitem, cycle(code_books), cells), np.int32)
    by_column = codes.reshape(-1, len(columns)).T
    return pd.DataFrame(
        {
            column: categorical(column_codes, list(code_book))
            for column, column_codes, code_book in zip(columns, by_column, code_books, strict=True)
        }
    )


def categorical(codes: ArrayLike, values: list[object]) -> pd.Categorical:
    """With `values[code]` for each code. Equal values merge, and None counts as missing."""
    merged_codes, distinct = pd.Series(values, dtype=object).factorize()
    return pd.Categorical.from_codes(merged_codes.take(np.asarray(codes)), pd.Index(distinct))


def as_answers(cells: pd.DataFrame) -> pd.DataFrame:
    """Gives categorical columns their types, and adds what the analysis derives from them.

    That is `percent` and, where the table names them, `concept_id` and `question_id`.
    """
    answers = pd.DataFrame({column: _typed(column, cells[column]) for column in cells.columns})
    if "expert" not in answers:
        answers["expert"] = pd.Series(pd.NA, answers.index, dtype="boolean")
    answers["percent"] = 100 * answers["score"]
    if "concept" in answers:
        answers["concept_id"] = answers.groupby(present(answers, CONCEPT_KEY)).ngroup()
    if "question" in answers:
        answers["question_id"] = answers.groupby(present(answers, QUESTION_KEY)).ngroup()
    return answers


def _typed(column: str, cells: pd.Series) -> pd.Series:
    if column not in TYPES:
        key = str.lower if column == "method" else None
        return cells.cat.reorder_categories(sorted(cells.cat.categories, key=key))
    values = pd.Series(cells.cat.categories, dtype=TYPES[column]).array
    typed = values.take(cells.cat.codes.to_numpy(), allow_fill=cells.hasnans)
    return pd.Series(typed, cells.index, dtype=TYPES[column])
