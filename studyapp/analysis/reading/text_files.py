"""The cells of a CSV file."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd

from studyapp.analysis.answers import REQUIRED, categorical_frame
from studyapp.analysis.assumptions import FileOptions
from studyapp.analysis.reading.cells import is_score
from studyapp.analysis.reading.places import Places
from studyapp.analysis.reading.rows import Header, NoHeaderError, Rows, answer_rows, find_header
from studyapp.errors import StudyError
from studyapp.tasks.scoring import Scoring

SEPARATORS = ",;\t|"
MAX_ROW_LETTERS = 100_000
OPEN_QUOTE = 'opens a quote (") that is not closed in that row'


def read_text_file(path: Path, options: FileOptions) -> tuple[pd.DataFrame, Places, Scoring]:
    failures = []
    # Bytes that are not UTF-8 can only be in names, which stay distinct when escaped.
    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as text:
        for separator in SEPARATORS:
            text.seek(0)
            reader = _Reader(text, separator)
            rows = reader.rows()
            try:
                header = find_header(rows, options)
            except (NoHeaderError, _LongRowError) as failure:
                failures.append(failure)
                continue
            reader.expect(header)
            places = Places()
            cells = categorical_frame(answer_rows(header, rows, places), list(header.columns))
            return cells, places, header.scoring
    raise min(failures, key=_columns_missing)


class _LongRowError(StudyError):
    """Under the wrong separator, a good file can seem to have such a row."""


def _columns_missing(failure: StudyError) -> float:
    """The most telling failure is a header that nearly fits, then a long row, then the rest."""
    return len(failure.missing) if isinstance(failure, NoHeaderError) else len(REQUIRED) - 0.5


class _Reader:
    """A CSV reader that sees the lines behind each row, since a stray quote swallows rows."""

    def __init__(self, text: IO[str], separator: str) -> None:
        self._text, self._separator = text, separator
        self._header: Header | None = None
        self._number = 1  # of the row that is being read
        self._lines: list[str] = []  # of that row
        self._has_ended = False

    def rows(self) -> Rows:
        lines = self._read_lines()
        for row in csv.reader(lines, delimiter=self._separator, skipinitialspace=True):
            # The reader asks for a line past the end of a row only from within quotes.
            if self._header and (self._has_ended or len(self._lines) > 1):
                self._check_quotes(self._header, own_answers=1)
            yield self._number, row
            self._number += 1
            self._lines.clear()

    def expect(self, header: Header) -> None:
        """The header is the row that was read last."""
        self._header = header
        self._check_quotes(header, own_answers=0)

    def _read_lines(self) -> Iterator[str]:
        letters = 0
        while line := self._text.readline(MAX_ROW_LETTERS + 1):
            letters = len(line) + (letters if self._lines else 0)
            if letters > MAX_ROW_LETTERS:
                too_long = f"is over the limit of {MAX_ROW_LETTERS} letters"
                raise _LongRowError(f"row {self._number} {OPEN_QUOTE if self._lines else too_long}")
            self._lines.append(line)
            yield line
        self._has_ended = True

    def _check_quotes(self, header: Header, own_answers: int) -> None:
        """A quoted comment may run over several lines, but not over lines that are answers."""
        answers = sum(self._is_like_an_answer(line, header) for line in self._lines)
        if self._has_ended or answers > own_answers:
            raise StudyError(f"row {self._number} {OPEN_QUOTE}, and would hide the rows after it")

    def _is_like_an_answer(self, line: str, header: Header) -> bool:
        # Quotes cannot be trusted here, so a separator within them may push the score further on.
        cells = line.replace('"', "").split(self._separator)
        if len(cells) <= max(header.columns[name] for name in REQUIRED):
            return False
        return any(is_score(cell, header.scoring) for cell in cells[header.columns["score"] :])
