"""The report as plain text."""

import re
import textwrap

from studyapp.analysis.presentation import grids
from studyapp.analysis.presentation.details import LAYOUTS, commonest_words, details
from studyapp.analysis.presentation.grid import Grid
from studyapp.analysis.presentation.main_table import main_table
from studyapp.analysis.presentation.sentences import CAVEAT, banners, conclusions
from studyapp.analysis.report import Report

CAPTION_WIDTH = 100
TOO_LONG = ("by_concept", "by_question", "flagged")  # the JSON has them


def as_text(report: Report) -> str:
    parts = [
        *map(_printable, banners(report)),
        _lines(conclusions(report, report.table).sentences),
        aligned(main_table(report)),
        aligned(grids.flow(report)),
        *map(aligned, grids.scores_and_tests(report, report.table)),
    ]
    if report.players.exclusions:
        everyone = report.without_exclusions
        parts.append(_lines(["WITHOUT EXCLUSIONS", *conclusions(report, everyone).sentences]))
        parts += map(aligned, grids.scores_and_tests(report, everyone))
    parts.append(CAVEAT)
    parts += map(aligned, filter(None, [grids.demographics(report), grids.replies(report)]))
    parts += map(aligned, commonest_words(report))
    parts += map(aligned, details(report, *(name for name in LAYOUTS if name not in TOO_LONG)))
    return "\n\n".join(parts)


def aligned(grid: Grid) -> str:
    names = [row.name for row in grid.rows if not row.is_heading]
    name_width = max(map(len, [grid.header[0], *names]))
    full_rows = [grid.header[1:], *(row.cells for row in grid.rows if row.cells)]
    widths = [max(map(len, column)) for column in zip(*full_rows, strict=True)]
    rows = [grid.header, *([row.name, *(row.cells or [row.note])] for row in grid.rows)]
    lines = [
        "   ".join([f"  {name:<{name_width}}", *map(str.rjust, cells, widths, strict=False)])
        for name, *cells in rows
    ]
    return _lines(
        [grid.title, *map(str.rstrip, lines), *textwrap.wrap(grid.caption, CAPTION_WIDTH)]
    )


def _lines(lines: list[str]) -> str:
    return "\n".join(map(_printable, lines))


def _printable(text: str) -> str:
    """Names from a file must not reach the terminal as control codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
