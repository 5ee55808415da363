"""The figures of a report, and that of an example question."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from studyapp.analysis.presentation.plots import intervals, spreads
from studyapp.analysis.presentation.plots.layout import saved
from studyapp.analysis.report import Report


class Plot(NamedTuple):
    draw: Callable[[Report], Figure]
    caption: str


PLOTS = {
    "results": Plot(
        intervals.results, "Each condition’s mean, and the differences, with 95% intervals."
    ),
    "scores": Plot(spreads.of_players, "The distribution of players’ means, by condition."),
    "differences": Plot(intervals.differences, "The difference between conditions, by each test."),
    "concepts": Plot(spreads.of_concepts, "Each dot is one concept."),
}


def render(report: Report, name: str, kind: str) -> bytes:
    """One of PLOTS, as "svg" or "pdf"."""
    return saved(partial(PLOTS[name].draw, report), kind)
