"""Finding the header among a file's rows, and the answers below it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from studyapp.analysis.answers import REQUIRED, known_columns
from studyapp.analysis.assumptions import FileOptions
from studyapp.analysis.reading.cells import is_score
from studyapp.analysis.reading.places import Places
from studyapp.errors import StudyError
from studyapp.tasks.registry import DEFAULT_TASK, task_of_export
from studyapp.tasks.scoring import Scoring

MAX_ROWS = 5_000_000
MAX_TITLE_ROWS = 30
IDS = ("participant", "concept", "question")  # may also be called participant_id, and so on
MARKS_OF_AN_EXPORT = {"analysed", "simulated"}
Rows = Iterator[tuple[int, list[str]]]  # with their numbers, from 1


class NoHeaderError(StudyError):
    def __init__(self, missing: Sequence[str]) -> None:
        message = f"no header row names the column {', '.join(missing)}"
        if len(missing) >= len(REQUIRED):
            message += '; save it as "CSV UTF-8" or XLSX'
        if missing[0] in REQUIRED:
            message += f"; if its names differ, give them, as in --column {missing[0]}=NAME"
        super().__init__(message)
        self.missing = missing


@dataclass(frozen=True)
class Header:
    cells: list[str]  # as the file has them, up to the last name
    columns: dict[str, int]  # the place of each that the analysis knows
    scoring: Scoring

    def fits(self, row: Sequence[str]) -> bool:
        """Whether a row has a player, a method and a score where this header has them."""
        places = [self.columns[name] for name in REQUIRED]
        if len(row) <= max(places) or not all(row[place].strip() for place in places):
            return False
        return is_score(row[self.columns["score"]], self.scoring)


def check_column_names(options: FileOptions) -> None:
    known = known_columns((options.task or DEFAULT_TASK).scoring)
    if unknown := [name for name in options.columns if name not in known]:
        raise StudyError(f"The analysis has no column {unknown[0]!r}, only: {', '.join(known)}.")


def wanted_names(options: FileOptions) -> list[str]:
    """What the file calls the columns that it must have."""
    return list(({name: name for name in REQUIRED} | dict(options.columns)).values())


def find_header(rows: Rows, options: FileOptions) -> Header:
    """Takes the rows up to the first that names the required columns."""
    fewest_missing = wanted_names(options)
    above = []
    for number, row in islice(rows, MAX_TITLE_ROWS):
        try:
            header = _as_header(row, options)
        except NoHeaderError as failure:
            fewest_missing = min(fewest_missing, list(failure.missing), key=len)
            above.append((number, row))
            continue
        if strays := [stray for stray, cells in above if header.fits(cells)]:
            raise StudyError(f"row {strays[0]} holds an answer above the header in row {number}")
        return header
    raise NoHeaderError(fewest_missing)


def _as_header(row: list[str], options: FileOptions) -> Header:
    names, as_written = _column_names(row), list(map(_plain_name, row))
    scoring = (options.task or task_of_export(names)).scoring
    given = dict(options.columns)
    if scoring.score_column != "score" and scoring.score_column in names:
        given.setdefault("score", scoring.score_column)
    taken = set(map(_plain_name, given.values()))

    def places(ours: str) -> list[int]:
        """Where the user's column for it is, or else ours, unless that stands for another."""
        if ours in given:
            theirs = _plain_name(given[ours])
            return [place for place, name in enumerate(as_written) if name == theirs]
        named = [place for place, name in enumerate(names) if name == ours]
        return [place for place in named if as_written[place] not in taken]

    known = known_columns(scoring, set(names) >= MARKS_OF_AN_EXPORT)
    places_of = {ours: places(ours) for ours in [*known, *given]}
    wanted = dict.fromkeys([*REQUIRED, *given])
    if missing := [given.get(ours, ours) for ours in wanted if not places_of[ours]]:
        raise NoHeaderError(missing)
    if repeated := [ours for ours, found in places_of.items() if len(found) > 1]:
        raise StudyError(f"two columns are named {given.get(repeated[0], repeated[0])}")
    width = max(place for place, name in enumerate(names) if name) + 1
    columns = {ours: found[0] for ours, found in places_of.items() if found}
    return Header(row[:width], columns, scoring)


def answer_rows(header: Header, rows: Rows, places: Places) -> Iterator[Sequence[str]]:
    """The known cells of each row that holds anything, and is not the header once more."""
    width, known_cells = len(header.cells), itemgetter(*header.columns.values())
    score_place = header.columns["score"]
    short_rows = 0
    last_is_short = False
    last_number = MAX_ROWS - len(places.row_numbers)  # earlier sheets count too
    for number, row in rows:
        if number > last_number:
            raise StudyError(f"it has over the limit of {MAX_ROWS} rows")
        if not any(map(str.strip, row)):
            continue
        if last_is_short := len(row) < width:
            short_rows += 1
            row += [""] * (width - len(row))
        elif len(row) > width and any(map(str.strip, row[width:])):
            raise StudyError(f"row {number} has more cells than the header has names")
        if row[score_place] == header.cells[score_place] and _is_header(row, header):
            continue
        places.row_numbers.append(number)
        yield known_cells(row)
    # Some programs leave out the empty cells at the end of a row, but not of the last row alone.
    if last_is_short and short_rows == 1:
        raise StudyError(
            f"row {places.row_numbers[-1]}, the last, has fewer cells than all others, so it is "
            "no answer or the file was cut short"
        )


def _is_header(row: list[str], header: Header) -> bool:
    return _column_names(row[: len(header.cells)]) == _column_names(header.cells)


def _plain_name(cell: str) -> str:
    return "_".join(cell.lstrip("\ufeff").lower().split())


def _column_names(row: Sequence[str]) -> list[str]:
    names = list(map(_plain_name, row))
    taken = set(names)
    for place, name in enumerate(names):
        if name.endswith("id"):
            bare = re.sub(r"[_.]?id$", "", name)
            if bare in IDS and bare not in taken:
                names[place] = bare
    return names
