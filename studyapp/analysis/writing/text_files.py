"""CSV and JSON."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import msgspec

from extraction.shared.escaping import defuse
from studyapp.analysis.writing.tables import Cells, Table

# `writerow` returns what `write` does, so this gives the line.
_csv_line = csv.writer(SimpleNamespace(write=str)).writerow


@dataclass(frozen=True)
class Csv:
    """Its pieces can be read twice, to tell its size: a CSV that is cut short looks whole."""

    table: Table

    def __iter__(self) -> Iterator[bytes]:
        yield _csv_line(self.table.columns).encode()
        yield from self.table.pieces(_csv_cells, (b"", b",", b"\r\n"))


def as_records(tables: Mapping[str, Table]) -> Iterator[bytes]:
    """One JSON object, with a list of records for each table."""
    for place, (name, table) in enumerate(tables.items()):
        yield b"%s%s: [" % (b"],\n" if place else b"{", msgspec.json.encode(name))
        for count, piece in enumerate(table.pieces(_json_cells, (b",\n{", b",", b"}"))):
            yield piece if count else piece.removeprefix(b",")
    yield b"]}\n"


def _csv_cells(_: Sequence[str], cells: Cells) -> bytes:
    defused = [defuse(cell) if isinstance(cell, str) else cell for cell in cells]
    line: str = _csv_line([*defused, ""])  # an empty cell alone would be put in quotes
    return line.removesuffix(",\r\n").encode()


def _json_cells(columns: Sequence[str], cells: Cells) -> bytes:
    return msgspec.json.encode(dict(zip(columns, cells, strict=True)))[1:-1]
