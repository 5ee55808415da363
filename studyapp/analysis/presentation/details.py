"""A report's breakdowns as rounded tables, and as records."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from extraction.shared.method_names import spelled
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


def _with_counts(words: dict[str, int]) -> str:
    return ", ".join(f"{word} ({players})" for word, players in words.items()) or "–"


TENTHS, HUNDREDTHS = "{:z.1f}".format, "{:z.2f}".format
COLUMNS = {
    "class": Column("Class"),
    "model": Column("Model"),
    "concept": Column("Concept"),
    "question": Column("Question"),
    "device": Column("Device"),
    "participant": Column("Player"),
    "players": Column("Players"),
    "bundle": Column("Bundle"),
    "method": Column("Condition", spelled),
    "concepts": Column("Concepts", " and ".join),
    "position": Column("Position"),
    "n": Column("Answers"),
    "mean": Column("{measure} (%)", TENTHS),
    "ci": Column("95% interval", span),
    "machine": Column("Machine player (%)", TENTHS),
    "fidelity": Column("Fidelity", HUNDREDTHS),
    "faith": Column("Faith", HUNDREDTHS),
    "deletion": Column("Deletion advantage", HUNDREDTHS),
    "confidence": Column("Confidence", "{:g}".format),
    "sureness": Column("Mean confidence, 1 to 5", HUNDREDTHS),
    "sureness_ci": Column("95% interval", partial(span, digits=2)),
    "agreement": Column("Agreement", TENTHS),
    "words": Column("Commonest words (players)", _with_counts),
    "confused": Column("Confused (%)", TENTHS),
    "hedged": Column("Several groups ticked (%)", TENTHS),
    "ticked": Column("Share of all ticks (%)", TENTHS),
    "seconds_quartiles": Column("Median, middle half (s)", _median_and_middle),
    "p": Column("Welch's p against the first", p_value),
    "r": Column("r over concepts", HUNDREDTHS),
    "flags": Column("Flags", ", ".join),
}
# By the fields of Breakdowns.
LAYOUTS = {
    "by_bundle": Layout(
        "Players beside each bundle's fidelity and the machine player, which is not a human result",
        ("bundle", "n", "mean", "machine", "fidelity", "faith", "deletion"),
    ),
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
    "confidence": Layout("Confidence", ("method", "players", "sureness", "sureness_ci")),
    "by_confidence": Layout("Scores by confidence", ("confidence", "n", "mean")),
    "response_times": Layout("Response times", ("method", "n", "seconds_quartiles")),
    "by_position": Layout(
        "By position of the right answer", ("position", "players", "mean", "ci", "ticked")
    ),
    "by_device": Layout("By device", ("device", "players", "mean", "ci", "p")),
    "against_machine": Layout(
        "Players against the machine player, which is not a human result",
        ("method", "n", "mean", "machine", "r"),
    ),
    "flagged": Layout("Flagged for review, and not excluded", ("participant", "flags")),
}
WORDS = Layout("Each concept's commonest words", ("concept", "n", "mean", "agreement", "words"))


def records(table: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """With None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def details(report: Report, *names: str) -> list[Grid]:
    """These breakdowns, but for those that are empty."""
    tables = {name: getattr(report.breakdowns, name) for name in names}
    return [
        _grid(report, table, LAYOUTS[name]) for name, table in tables.items() if not table.empty
    ]


def commonest_words(report: Report) -> list[Grid]:
    if report.agreement is None or report.agreement.by_concept.empty:
        return []
    return [_grid(report, report.agreement.by_concept, WORDS)]


def _grid(report: Report, table: pd.DataFrame, layout: Layout) -> Grid:
    columns = [name for name in layout.columns if name in table and table[name].notna().any()]
    rows = []
    for record in records(table):
        name, *cells = (_text(record[column], COLUMNS[column]) for column in columns)
        rows.append(Row(name, cells))
    header = [COLUMNS[column].heading.format(measure=report.scoring.measure) for column in columns]
    return Grid(layout.title, header, rows)


def _text(value: object, column: Column) -> str:
    return "–" if value is None else column.text_of(value)
