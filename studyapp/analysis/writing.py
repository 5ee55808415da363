"""Tables as CSV, XLSX and JSON, written as their rows come. Text stays text in each."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
from xlsxwriter import Workbook

from extraction.shared.escaping import defuse

SHEET_ROWS = 1_048_576
Escape = Callable[[str], str]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Callable[[Escape], Iterable[Sequence[object]]]  # which passes users' text through it


def write_csv(path: Path, table: Table) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(chain([table.columns], table.rows(defuse)))


def write_xlsx(path: Path, tables: Mapping[str, Table]) -> None:
    """A table that is longer than a sheet goes on in the next: "answers", "answers 2"."""
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    with Workbook(path, options) as book:
        for name, table in tables.items():
            writers = _new_sheet(book, name, table.columns)
            for count, row in enumerate(table.rows(str)):
                full_sheets, line = divmod(count, SHEET_ROWS - 1)
                if full_sheets and not line:
                    writers = _new_sheet(book, f"{name} {full_sheets + 1}", table.columns)
                for place, cell in enumerate(row):
                    if cell is not None and cell != "":
                        writers[type(cell)](line + 1, place, cell)


def _new_sheet(
    book: Workbook, name: str, columns: Sequence[str]
) -> dict[type, Callable[..., object]]:
    """Writes the header, and gives the sheet's writer for each type of cell."""
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, 14)
    sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
    return {
        str: sheet.write_string,
        bool: sheet.write_boolean,
        int: sheet.write_number,
        float: sheet.write_number,
    }


def write_json(path: Path, tables: Mapping[str, Table]) -> None:
    """One object, with a list of records for each table."""
    with path.open("wb") as stream:
        for place, (name, table) in enumerate(tables.items()):
            stream.write(b"%s%s: [" % (b"],\n" if place else b"{", msgspec.json.encode(name)))
            for count, row in enumerate(table.rows(str)):
                record = msgspec.json.encode(dict(zip(table.columns, row, strict=True)))
                stream.write((b",\n" if count else b"\n") + record)
        stream.write(b"]}\n")
