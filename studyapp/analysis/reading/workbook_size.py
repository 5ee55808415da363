"""Refusing a workbook that would fill the memory, before it is loaded.

The library that reads a sheet holds every cell between its corners, filled or not, and a copy of
a shared text for each cell that shows it. So a file of a few kB could take many GB.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from studyapp.errors import StudyError

MAX_UNPACKED_BYTES = 4 * 2**30
MAX_PACKING = 100  # real tables unpack to 10 to 30 times their size
FREE_BYTES = 50 * 2**20  # allowed on top of that
FREE_CELLS = 4_000_000
MAX_CELLS_A_FILLED_CELL = 4
BLOCK_BYTES = 2**22
ROW_OR_CELL = re.compile(
    rb"""
    <(?:[\w.-]+:)?(row|c)(?=[\s>/])                            # with any namespace
    (?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12}))?+       # its address, if it has one
    ([^<>]*+)>                                                 # its other attributes
    (?:\s*<(?:[\w.-]+:)?v>(\d{1,9})<)?                         # its value, if a whole number
    """,
    re.VERBOSE,
)
SHARED_TEXT_END = re.compile(rb"</(?:[\w.-]+:)?si>|<(?:[\w.-]+:)?si/>")
LONG_TEXT_BYTES = 500


@dataclass
class Extent:
    rows: int = 0
    columns: int = 0
    filled_cells: int = 0
    text_bytes: int = 0  # of long shared texts, once for each cell

    @property
    def area(self) -> int:
        return self.rows * self.columns


def check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        limit = min(MAX_UNPACKED_BYTES, FREE_BYTES + MAX_PACKING * path.stat().st_size)
        if sum(entry.file_size for entry in entries) > limit:
            raise StudyError(f"it unpacks to over {limit >> 20} MB, the limit for its size")
        long_texts: dict[bytes, int] = {}
        for entry in entries:
            if entry.filename.lower().endswith("sharedstrings.xml"):
                with archive.open(entry) as xml:
                    long_texts |= _long_texts(xml)
        extents = []
        for entry in entries:
            with archive.open(entry) as xml:
                extents.append(_extent(xml, long_texts))
    room = FREE_CELLS + MAX_CELLS_A_FILLED_CELL * sum(extent.filled_cells for extent in extents)
    if sum(extent.area for extent in extents) > room:
        largest = max(extents, key=lambda extent: extent.area - extent.filled_cells)
        raise StudyError(
            f"a sheet reaches to row {largest.rows} and column {largest.columns}, but is nearly "
            "empty; delete the stray cells outside the table, or save it as CSV"
        )
    if sum(extent.text_bytes for extent in extents) > limit:
        raise StudyError(f"its cells hold over {limit >> 20} MB, the limit for its size")


def _long_texts(xml: IO[bytes]) -> dict[bytes, int]:
    """The length of each long shared text, by the number that cells know it by."""
    lengths = {}
    number = length = 0
    for block in _blocks(xml):
        *ended, unended = SHARED_TEXT_END.split(block)
        for text in ended:
            if length + len(text) > LONG_TEXT_BYTES:
                lengths[b"%d" % number] = length + len(text)
            number, length = number + 1, 0
        length += len(unended)
    return lengths


def _extent(xml: IO[bytes], long_texts: dict[bytes, int]) -> Extent:
    """A row or cell without an address follows the one before it (ECMA-376)."""
    extent = Extent()
    row = column = 0
    for block in _blocks(xml):
        for tag, letters, digits, attributes, value in ROW_OR_CELL.findall(block):
            if tag == b"row":
                row, column = int(digits or row + 1), 0
                continue
            column = _column_number(letters) if letters else column + 1
            if attributes.endswith(b"/"):  # an empty cell, which only has a style
                continue
            extent.filled_cells += 1
            if (cell_row := int(digits or row)) > extent.rows:
                extent.rows = cell_row
            if column > extent.columns:
                extent.columns = column
            if value in long_texts and re.search(rb"""t=["']s["']""", attributes):
                extent.text_bytes += long_texts[value]
    return extent


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """Cut only where a tag starts."""
    rest = b""
    while block := xml.read(BLOCK_BYTES):
        text = rest + block
        cut = text.rfind(b"<", len(rest) + 1)
        text, rest = (text[:cut], text[cut:]) if cut > 0 else (text, b"")
        yield text
    yield rest


@lru_cache(2**14)
def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number
