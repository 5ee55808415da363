"""The table of answers that the analysis works on: a data frame with one row for each answer."""

from collections.abc import Iterable, Sequence
from itertools import islice

import pandas as pd
from pandas.api.types import union_categoricals

from studyapp.tasks.scoring import Scoring

REQUIRED = ("participant", "method", "score")
NAMES = ("concept", "question", "class", "model")
FLAGS = ("finished", "failed_checks", "analysed", "simulated", "sample")
BEHAVIOUR = ("device", "ticked", "right_group", "response_ms")
# All other columns are categories.
TYPES = {
    "score": "float64",
    "expert": "boolean",
    "right_group": "int8",
    "response_ms": "float64",
    **dict.fromkeys(FLAGS, "bool"),
}
# Other people's tables may number concepts and questions anew within any of the columns before.
CONCEPT_KEY = ("method", "model", "class", "concept")
QUESTION_KEY = (*CONCEPT_KEY, "question")
CHUNK_ROWS = 10_000


def group_columns(scoring: Scoring) -> list[str]:
    """Those that name the concept shown at each position."""
    return [f"group_{position}" for position in scoring.positions]


def known_columns(scoring: Scoring) -> list[str]:
    return [*REQUIRED, "expert", *NAMES, *FLAGS, *BEHAVIOUR, *group_columns(scoring)]


def present(answers: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if column in answers]


def categorical_frame(rows: Iterable[Sequence[object]], columns: Sequence[str]) -> pd.DataFrame:
    """Built chunk by chunk, so that the cells of a million rows are never in memory at once."""
    rows = iter(rows)
    parts: dict[str, list[pd.Categorical]] = {column: [] for column in columns}
    while True:
        chunk = pd.DataFrame(list(islice(rows, CHUNK_ROWS)), columns=list(columns), dtype=object)
        for column in columns:
            codes, values = pd.factorize(chunk[column].to_numpy())
            parts[column].append(pd.Categorical.from_codes(codes, pd.Index(values, dtype=object)))
        if len(chunk) < CHUNK_ROWS:
            return pd.DataFrame({column: union_categoricals(parts[column]) for column in columns})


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
        return cells.cat.reorder_categories(sorted(cells.cat.categories))
    values = pd.Series(cells.cat.categories, dtype=TYPES[column]).array
    typed = values.take(cells.cat.codes.to_numpy(), allow_fill=cells.hasnans)
    return pd.Series(typed, cells.index, dtype=TYPES[column])
