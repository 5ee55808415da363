"""A table of text, which a page, the terminal and the table files each lay out their own way."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[str] = ()
    note: str = ""  # stands in place of the cells
    is_main: bool = False  # the result that the study rests on
    is_heading: bool = False  # of the rows below it


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[Row]
    caption: str = ""  # how to read it
