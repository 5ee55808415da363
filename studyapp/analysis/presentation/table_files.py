"""The table and its tests as Markdown and LaTeX."""

import re

from studyapp.analysis.presentation.grid import Grid, Row
from studyapp.analysis.presentation.grids import scores_and_tests
from studyapp.analysis.presentation.sentences import banners, conclusions
from studyapp.analysis.report import Report

LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "<": "$<$",
        ">": "$>$",
        "–": "--",
    }
)


def as_markdown(report: Report) -> str:
    paragraphs = [*banners(report), " ".join(conclusions(report, report.table).sentences)]
    tables = map(_markdown_table, scores_and_tests(report, report.table))
    return "\n\n".join([*map(_markdown, paragraphs), *tables]) + "\n"


def _markdown_table(grid: Grid) -> str:
    width = len(grid.header)

    def line(*cells: str) -> str:
        padded = [*map(_markdown, cells), *[""] * (width - len(cells))]
        return f"| {' | '.join(padded)} |"

    rule = "|:--" + "|--:" * (width - 1) + "|"
    rows = [line(row.name, *(row.cells or [row.note])) for row in grid.rows]
    return "\n".join([f"**{_markdown(grid.title)}**\n", line(*grid.header), rule, *rows])


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]]", r"\\\g<0>", " ".join(text.split()))


def as_latex(report: Report) -> str:
    tables = [
        _latex_table(grid, banners(report)) for grid in scores_and_tests(report, report.table)
    ]
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *tables]) + "\n"


def _latex_table(grid: Grid, warnings: list[str]) -> str:
    columns = len(grid.header) - 1

    def line(row: Row) -> str:
        note = rf"\multicolumn{{{columns}}}{{l}}{{{_latex(row.note)}}}"
        cells = [_latex(cell) for cell in row.cells] or [note]
        return " & ".join([_latex(row.name), *cells]) + r" \\"

    caption = " ".join([f"{grid.title}.", *warnings])
    lines = [
        r"\begin{table}\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_latex(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * columns}}}",
        r"\toprule",
        line(Row(grid.header[0], grid.header[1:])),
        r"\midrule",
        *map(line, grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(LATEX_SIGNS)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", escaped)  # a minus sign, not a hyphen
