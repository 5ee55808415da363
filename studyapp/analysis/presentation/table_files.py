"""The main table, and the tables behind it, as Markdown and LaTeX."""

import re

from extraction.shared.escaping import as_latex_text, as_markdown_text
from studyapp.analysis.presentation.details import details
from studyapp.analysis.presentation.grid import Grid, Row
from studyapp.analysis.presentation.grids import scores_and_tests
from studyapp.analysis.presentation.main_table import main_table
from studyapp.analysis.presentation.sentences import banners, conclusions
from studyapp.analysis.report import Report

LATEX_NEEDS = r"% Needs \usepackage{booktabs}."
ROWS_A_PAGE = 40
# About what fits in a line of LaTeX's article class, in the tables' small type.
LETTERS_A_LINE, FEWEST_FOR_A_NAME, BETWEEN_COLUMNS = 82, 12, 1.5
LONG_HEADING = 8  # letters, past which it takes two lines


def as_markdown(report: Report) -> str:
    paragraphs = [*banners(report), " ".join(conclusions(report, report.table).sentences)]
    parts = [
        *map(as_markdown_text, paragraphs),
        _markdown_table(main_table(report)),
        "## Details",
        *map(_markdown_table, _details(report)),
    ]
    return "\n\n".join(parts) + "\n"


def as_latex(report: Report) -> str:
    return f"{LATEX_NEEDS}\n{_latex_table(main_table(report), banners(report))}\n"


def details_as_latex(report: Report) -> str:
    tables = [
        _latex_table(
            Grid(grid.title, grid.header, grid.rows[start:][:ROWS_A_PAGE]), banners(report)
        )
        for grid in _details(report)
        for start in range(0, len(grid.rows), ROWS_A_PAGE)
    ]
    # LaTeX can hold back only so many floats.
    return (
        "\n\n".join([LATEX_NEEDS, *tables]).replace(r"\begin{table}", r"\begin{table}[htbp]") + "\n"
    )


def _details(report: Report) -> list[Grid]:
    return [*details(report, "by_bundle"), *scores_and_tests(report, report.table)]


def _markdown_table(grid: Grid) -> str:
    width = len(grid.header)

    def line(*cells: str) -> str:
        return f"| {' | '.join([*cells, *[''] * (width - len(cells))])} |"

    def row_line(row: Row) -> str:
        name, *cells = map(as_markdown_text, [row.name, *(row.cells or [row.note])])
        return line(f"*{name}*" if row.is_heading else name, *cells)

    lines = [
        f"**{as_markdown_text(grid.title)}**\n",
        line(*map(as_markdown_text, grid.header)),
        "|:--" + "|--:" * (width - 1) + "|",
        *map(row_line, grid.rows),
    ]
    if grid.caption:
        lines.append(f"\n{as_markdown_text(grid.caption)}")
    return "\n".join(lines)


def _latex_table(grid: Grid, warnings: list[str]) -> str:
    columns = len(grid.header) - 1
    headings = [_in_two_lines(heading) for heading in grid.header[1:]]
    name_column = _name_column(grid, headings)

    def line(row: Row) -> str:
        name = as_latex_text(row.name)
        if row.is_heading:
            return rf"\multicolumn{{{columns + 1}}}{{l}}{{\emph{{{name}}}}} \\"
        if name_column != "l":
            name = rf"\raggedright {_breakable(row.name)}"
        note = rf"\multicolumn{{{columns}}}{{l}}{{{as_latex_text(row.note)}}}"
        return (
            " & ".join([name, *(map(as_latex_text, row.cells) if row.cells else [note])]) + r" \\"
        )

    header = [as_latex_text(grid.header[0]), *map(_stacked, headings)]
    caption = " ".join(filter(None, [f"{grid.title}.", *warnings, grid.caption]))
    lines = [
        r"\begin{table}\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_breakable(caption)}}}\smallskip",
        rf"\begin{{tabular}}{{{name_column}{'r' * columns}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *map(line, grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _in_two_lines(heading: str) -> list[str]:
    spaces = [space.start() for space in re.finditer(r" (?![^[(]*[])])", heading)]
    if len(heading) <= LONG_HEADING or not spaces:
        return [heading]
    middle = min(spaces, key=lambda place: abs(2 * place - len(heading)))
    return [heading[:middle], heading[middle + 1 :]]


def _stacked(lines: list[str]) -> str:
    text = r" \\ ".join(map(as_latex_text, lines))
    return text if len(lines) == 1 else rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{text}\end{{tabular}}"


def _name_column(grid: Grid, headings: list[list[str]]) -> str:
    """Names wrap where the table would otherwise run into the margin."""
    full_rows = [row.cells for row in grid.rows if row.cells]
    taken = sum(
        max(map(len, [*lines, *(cells[place] for cells in full_rows)])) + BETWEEN_COLUMNS
        for place, lines in enumerate(headings)
    )
    room = max(LETTERS_A_LINE - taken, FEWEST_FOR_A_NAME)
    if all(len(row.name) <= room for row in grid.rows if not row.is_heading):
        return "l"
    return rf"p{{{room / LETTERS_A_LINE:.2f}\linewidth}}"


def _breakable(text: str) -> str:
    """With places to break a long name, which has no spaces."""
    pieces = re.split(r"(?<=[^\W\d][_/.])(?=\w)|(?<=\d[_/])(?=\w)", text)
    return r"\allowbreak{}".join(map(as_latex_text, pieces))
