"""A report's breakdowns as rounded tables, and as records."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from studyapp.analysis.presentation.grid import Grid, Row
from studyapp.analysis.presentation.numbers import p_value, span
from studyapp.analysis.report import Report


class Column(NamedTuple):
    heading: str
    text_of: Callable[[Any], str] = str


class Layout(NamedTuple):
    title: str
    columns: Sequence[str]


def _median_and_middle(quartiles: Sequence[float]) -> str:
    return f"{quartiles[1]:.1f}, {span(quartiles)}"


TENTHS = "{:.1f}".format
COLUMNS = {
    "class": Column("Class"),
    "model": Column("Model"),
    "concept": Column("Concept"),
    "question": Column("Question"),
    "device": Column("Device"),
    "participant": Column("Player"),
    "players": Column("Players"),
    "method": Column("Method", str.upper),
    "concepts": Column("Concepts", " and ".join),
    "position": Column("Right group"),
    "n": Column("Answers"),
    "mean": Column("Score (%)", TENTHS),
    "ci": Column("95% interval", span),
    "machine": Column("Machine player (%)", TENTHS),
    "confused": Column("Confused (%)", TENTHS),
    "hedged": Column("Several groups ticked (%)", TENTHS),
    "ticked": Column("Share of all ticks (%)", TENTHS),
    "seconds_quartiles": Column("Median, middle half (s)", _median_and_middle),
    "p": Column("Welch's p against the first", p_value),
    "r": Column("r over concepts", "{:z.2f}".format),
    "flags": Column("Flags", ", ".join),
}
# By the fields of Breakdowns.
LAYOUTS = {
    "by_class": Layout("Scores by class", ("class", "model", "method", "n", "mean")),
    "by_concept": Layout("Scores by concept", ("concept", "method", "n", "mean", "machine")),
    "by_question": Layout(
        "Scores by question", ("question", "method", "concept", "n", "mean", "machine")
    ),
    "hardest_questions": Layout(
        "Hardest questions", ("question", "method", "concept", "n", "mean")
    ),
    "most_confused": Layout("Most confused concepts", ("concepts", "n", "confused")),
    "hedging": Layout("Hedging", ("method", "n", "hedged")),
    "response_times": Layout("Response times", ("method", "n", "seconds_quartiles")),
    "by_position": Layout(
        "By position of the right group", ("position", "players", "mean", "ci", "ticked")
    ),
    "by_device": Layout("By device", ("device", "players", "mean", "ci", "p")),
    "against_machine": Layout(
        "Players against the machine player, which is not a human result",
        ("method", "n", "mean", "machine", "r"),
    ),
    "flagged": Layout("Flagged for review, and not excluded", ("participant", "flags")),
}


def records(table: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """With None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def details(report: Report, *names: str) -> list[Grid]:
    """These breakdowns, but for those that are empty."""
    tables = {name: getattr(report.breakdowns, name) for name in names}
    return [_grid(table, LAYOUTS[name]) for name, table in tables.items() if not table.empty]


def _grid(table: pd.DataFrame, layout: Layout) -> Grid:
    columns = [name for name in layout.columns if name in table and table[name].notna().any()]
    rows = []
    for record in records(table):
        name, *cells = (_text(record[column], COLUMNS[column]) for column in columns)
        rows.append(Row(name, cells))
    return Grid(layout.title, [COLUMNS[column].heading for column in columns], rows)


def _text(value: object, column: Column) -> str:
    return "–" if value is None else column.text_of(value)
