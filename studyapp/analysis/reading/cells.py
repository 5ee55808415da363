"""What the text in each column means."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

import pandas as pd

from studyapp.analysis.answers import FLAGS, REQUIRED, categorical
from studyapp.analysis.reading.places import Places
from studyapp.errors import StudyError
from studyapp.tasks.scoring import Scoring

# Spreadsheets save TRUE and FALSE in their own language.
TRUE = {"true", "wahr", "vrai", "vero", "verdadero", "verdadeiro", "waar"}
FALSE = {"false", "falsch", "faux", "falso", "onwaar"}
YES = {*TRUE, "t", "yes", "y", "1", "1.0", "1,0"}
NO = {*FALSE, "f", "no", "n", "0", "0.0", "0,0"}
# What R, pandas, SQL, SAS and spreadsheets write for a missing value.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", r"\n", "."}
BASELINE_NAMES = {"none", "null"}  # a method may really be called so
SPREADSHEET_ERROR = re.compile(r"#(n/[ad]|nv|[\w/]+[!?])|err:\d+", re.IGNORECASE)
NUMBER = re.compile(r"\+?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
IN_ANOTHER_LANGUAGE = "; if these are a spreadsheet's own words for TRUE and FALSE, save it as XLSX"
Parser = Callable[[str], object]  # raises ValueError, which says what the cell must be


def parse_cells(cells: pd.DataFrame, places: Places, scoring: Scoring) -> pd.DataFrame:
    """From categories of text to categories of values. Optional columns that are empty go."""
    parsers = _parsers(scoring)
    parsed = {
        name: _parse_column(name, cells[name], parsers.get(name, _identifier), places)
        for name in cells.columns
        if name in (*REQUIRED, "description") or not _is_empty(cells[name])
    }
    return pd.DataFrame(parsed | {"method": _in_commonest_spelling(parsed["method"])})


def is_score(cell: str, scoring: Scoring) -> bool:
    try:
        _score(cell.strip(), scoring)
    except ValueError:
        return False
    return True


def _is_empty(column: pd.Series) -> bool:
    return all(cell.strip().lower() in MISSING for cell in column.cat.categories)


def _parse_column(name: str, column: pd.Series, parse: Parser, places: Places) -> pd.Categorical:
    values = []
    for cell in column.cat.categories:  # in the order of the file
        try:
            values.append(parse(cell.strip()))
        except ValueError as error:
            place = places.of(int((column == cell).argmax()))
            raise StudyError(f"{place}: {name} is {cell.strip()[:60]!r}, but {error}") from error
    return categorical(column.cat.codes, values)


def _in_commonest_spelling(names: pd.Categorical) -> pd.Categorical:
    """ICE and ice are one method, under the name that most rows give it."""
    spellings: dict[str, str] = {}
    for name in names.value_counts().sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(name.lower(), name)
    return categorical(names.codes, [spellings[name.lower()] for name in names.categories])


def _parsers(scoring: Scoring) -> dict[str, Parser]:
    return {
        "method": _method,
        "participant": _one_spelling(),
        "class": _first_spelling(_without_spacing),
        "model": _first_spelling(_without_spacing),
        "concept": _first_spelling(str.casefold),
        "question": _first_spelling(str.casefold),
        "score": partial(_score, scoring=scoring),
        "expert": _optional(_truth),
        "device": _optional(str.lower),
        "ticked": partial(_ticked, scoring=scoring),
        "right_group": partial(_position, scoring=scoring),
        "response_ms": _optional(_milliseconds),
        "description": str,
        "confidence": _optional(_amount),
        "importance": _optional(_amount),
        "planted": _optional(_identifier),
        **dict.fromkeys(FLAGS, _truth),
    }


def _optional(parse: Parser) -> Parser:
    return lambda cell: None if cell.lower() in MISSING else parse(cell)


def _first_spelling(key_of: Callable[[str], str]) -> Callable[[str], str]:
    """Church and church are one class."""
    spellings: dict[str, str] = {}

    def parse(cell: str) -> str:
        name = _identifier(cell)
        return spellings.setdefault(key_of(name), name)

    return parse


def _one_spelling() -> Parser:
    """Some services' ids differ by case alone, so P1 and p1 may be one player or two."""
    first_spelling = _first_spelling(str.casefold)

    def parse(cell: str) -> str:
        first = first_spelling(cell)
        if first != _identifier(cell):
            raise ValueError(f"an earlier row has {first!r}; spell them alike, or rename one")
        return first

    return parse


def _without_spacing(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.casefold())


def _identifier(cell: str) -> str:
    if not cell:
        raise ValueError("must not be empty")
    if cell.lower() in MISSING or SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("that marks a missing value; fill it in, or delete the row")
    # An export puts a quote before what a spreadsheet would run as a formula.
    return unicodedata.normalize("NFKC", re.sub(r"^'(?= *[-=+@])", "", cell))


def _method(cell: str) -> str:
    return cell if cell.lower() in BASELINE_NAMES else _identifier(cell)


def _truth(cell: str) -> bool:
    if cell.lower() not in YES and cell.lower() not in NO:
        raise ValueError(f"must be TRUE or FALSE, yes or no, or 1 or 0{_language_advice(cell)}")
    return cell.lower() in YES


def _language_advice(cell: str) -> str:
    return IN_ANOTHER_LANGUAGE if cell.isalpha() and cell.lower() not in MISSING else ""


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def _score(cell: str, scoring: Scoring) -> float:
    score = float(cell.lower() in TRUE) if cell.lower() in TRUE | FALSE else _number(cell)
    if score is None or score not in scoring.scores:
        *others, last = (f"{possible:g}" for possible in scoring.scores)
        raise ValueError(f"must be {', '.join(others)} or {last}{_language_advice(cell)}")
    return score


def _position(cell: str, scoring: Scoring) -> int:
    position = _number(cell)
    if position is None or position not in scoring.positions:
        raise ValueError(f"must be a whole number from 1 to {scoring.groups}")
    return int(position)


def _amount(cell: str) -> float:
    amount = _number(cell)
    if amount is None:
        raise ValueError("must be a number, and not negative")
    return amount


def _milliseconds(cell: str) -> float:
    milliseconds = _number(cell)
    if milliseconds is None or milliseconds >= 2**31:
        raise ValueError("must be a number of milliseconds")
    return milliseconds


def _ticked(cell: str, scoring: Scoring) -> str:
    ticks = re.sub(r"\W", "", cell)
    if not (
        1 <= len(ticks) <= scoring.most_ticks and set(ticks) <= set(map(str, scoring.positions))
    ):
        raise ValueError(
            f"must be at most {scoring.most_ticks} of the groups 1 to {scoring.groups}, such as 1+2"
        )
    return "+".join(sorted(set(ticks)))
