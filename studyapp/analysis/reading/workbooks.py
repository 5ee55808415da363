"""The cells of an XLSX workbook, whose table may go on over several sheets."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from studyapp.analysis.answers import categorical_frame
from studyapp.analysis.assumptions import FileOptions
from studyapp.analysis.reading.places import Places
from studyapp.analysis.reading.rows import (
    MAX_TITLE_ROWS,
    Header,
    NoHeaderError,
    Rows,
    answer_rows,
    find_header,
    wanted_names,
)
from studyapp.analysis.reading.workbook_size import check_size
from studyapp.errors import StudyError
from studyapp.tasks.scoring import Scoring

MAX_SHEETS = 100


def read_workbook(path: Path, options: FileOptions) -> tuple[pd.DataFrame, Places, Scoring]:
    check_size(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = _Sheets(book, options)
        header, rows = sheets.find_table()
        cells = categorical_frame(sheets.answer_rows(header, rows), list(header.columns))
    sheets.check_the_others(header, set(cells["method"].cat.categories.str.strip().str.lower()))
    return cells, sheets.places, header.scoring


class _Sheets:
    """Goes through the sheets once, since each is loaded whole."""

    def __init__(self, book: CalamineWorkbook, options: FileOptions) -> None:
        names = [
            sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if len(names) > MAX_SHEETS:
            raise StudyError(f"it has over the limit of {MAX_SHEETS} sheets")
        self.places = Places()
        self._book, self._options, self._unread = book, options, iter(names)
        self._table_name = ""
        self._fewest_missing: Sequence[str] = wanted_names(options)
        self._headless: dict[str, list[list[str]]] = {}  # the first rows of each other sheet

    def find_table(self) -> tuple[Header, Rows]:
        for name in self._unread:
            if table := self._table_in(name):
                self._table_name = name
                self.places.start_sheet(name)
                return table
        raise NoHeaderError(self._fewest_missing)

    def answer_rows(self, header: Header, rows: Rows) -> Iterator[Sequence[str]]:
        yield from answer_rows(header, rows, self.places)
        first = self._table_name
        for name in self._unread:
            if not (table := self._table_in(name)):
                continue
            # Another sheet may as well be a copy or a pilot, so only its name can join it.
            if not self._goes_on_in(name):
                raise StudyError(
                    f"the sheets {first!r} and {name!r} both hold answers; delete one, or name "
                    f"the second '{first} 2' if the table goes on there"
                )
            if table[0].columns.keys() != header.columns.keys():
                raise StudyError(f"the sheet {name!r} has other columns than {first!r}")
            self.places.start_sheet(name)
            yield from answer_rows(*table, self.places)

    def check_the_others(self, header: Header, methods: set[str]) -> None:
        """Refuses a sheet whose answers would be lost for want of a header."""
        method_place = header.columns["method"]
        for name, rows in self._headless.items():
            if (rows and self._goes_on_in(name)) or any(
                header.fits(row) and row[method_place].strip().lower() in methods for row in rows
            ):
                raise StudyError(
                    f"the sheet {name!r} holds answers, but not under the header of "
                    f"{self._table_name!r}; give it that header, or delete it"
                )

    def _goes_on_in(self, name: str) -> bool:
        return bool(re.fullmatch(rf"{re.escape(self._table_name)} \d+", name, re.IGNORECASE))

    def _table_in(self, name: str) -> tuple[Header, Rows] | None:
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None:
            return None

        def rows() -> Rows:
            cells: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
            for number, row in enumerate(cells, 1):
                yield number, [cell if isinstance(cell, str) else _text(cell) for cell in row]

        below_header = rows()
        try:
            return find_header(below_header, self._options), below_header
        except NoHeaderError as failure:
            self._fewest_missing = min(self._fewest_missing, failure.missing, key=len)
            filled = (row for _, row in rows() if any(row))
            self._headless[name] = list(islice(filled, MAX_TITLE_ROWS))
            return None


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell)
