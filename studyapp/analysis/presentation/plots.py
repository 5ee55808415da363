"""The report's figures. They are laid out by hand, which draws twice as fast."""

import io
import textwrap
from collections.abc import Callable
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from extraction.shared.plot_style import COLOURS, RC_PARAMS, UNDATED
from studyapp.analysis.presentation.grids import NamedTest, tests_of
from studyapp.analysis.presentation.sentences import filtered_to
from studyapp.analysis.report import Report

STYLE = {**RC_PARAMS, "font.size": 9}
GREY = "#565d73"
WARNING_COLOUR = "#8a5a00"
WIDTH, BOTTOM_MARGIN, LINE_HEIGHT, LETTER_WIDTH = 4.4, 0.5, 0.14, 0.068  # inches
STAMP_LETTERS = 64  # in a line
MOST_PAIRS = 6
SCORE_AXIS = (-4, 102)
BIN_EDGES = np.arange(-3.75, 102, 5)  # between the scores that 20 questions can give
GOLDEN_RATIO = 0.618  # its multiples spread points evenly, with no random numbers


def render(report: Report, name: str, kind: str) -> bytes:
    """One of PLOTS, as "svg" or "pdf"."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        PLOTS[name].draw(report).savefig(buffer, format=kind, metadata=UNDATED[kind])
    return buffer.getvalue()


def _stamp(report: Report) -> list[str]:
    """The lines that keep a figure honest once it is copied elsewhere."""
    marks = {"Simulated players.": report.simulated, "Sample material.": report.sample}
    warnings = " ".join(mark for mark, applies in marks.items() if applies)
    return [*textwrap.wrap(warnings), *textwrap.wrap(filtered_to(report), STAMP_LETTERS)]


def _figure(report: Report, plot_height: float, left_margin: float) -> Figure:
    stamp = _stamp(report)
    top_margin = 0.11 + LINE_HEIGHT * max(len(stamp), 1)
    height = BOTTOM_MARGIN + plot_height + top_margin
    figure = Figure((WIDTH, height))
    figure.subplots_adjust(
        left_margin / WIDTH, BOTTOM_MARGIN / height, 0.96, 1 - top_margin / height, hspace=0.15
    )
    figure.text(0.99, 0.99, "\n".join(stamp), ha="right", va="top", color=WARNING_COLOUR, size=8)
    return figure


def _colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def _dotted_line(axes: Axes, at: float) -> None:
    axes.axvline(at, color=GREY, linestyle=":", linewidth=1)


def _scores(report: Report) -> Figure:
    means = report.table.samples["overall"]
    figure = _figure(report, max(2.2, 0.8 * len(report.methods)), left_margin=0.6)
    rows = figure.subplots(len(report.methods), sharex=True, sharey=True, squeeze=False)[:, 0]
    for place, (axes, method) in enumerate(zip(rows, report.methods, strict=True)):
        axes.stairs(*np.histogram(means[method], BIN_EDGES), fill=True, color=_colour(place))
        _dotted_line(axes, 100 * float(report.scoring.chance))
        label = method.upper()[:20]
        axes.text(0.02, 0.92, label, transform=axes.transAxes, va="top", weight="bold")
        axes.set(xlim=SCORE_AXIS, ylabel="Players")
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    rows[-1].set_xlabel("A player's mean score (%); dotted: chance")
    return figure


def _differences(report: Report) -> Figure:
    pairs = list(report.table.verdicts)[:MOST_PAIRS]
    rows: list[NamedTest | str] = []  # a test, or the heading of those that follow
    for pair in pairs:
        tests = [named for named in tests_of(report, report.table, pair) if named.test.ci]
        if len(pairs) > 1:
            rows.append(_minus(*pair))
            tests = [named for named in tests if named.is_overall]
        rows += tests
    labels = [row if isinstance(row, str) else row.name for row in rows]
    left_margin = 0.2 + LETTER_WIDTH * max(map(len, labels), default=0)
    figure = _figure(report, max(2.2, 0.22 * len(rows)), left_margin)
    axes = figure.add_subplot()
    axes.set_yticks(range(len(rows)), labels)
    for place, (row, label) in enumerate(zip(rows, axes.get_yticklabels(), strict=True)):
        if isinstance(row, str):
            label.set_fontweight("bold")
            continue
        colour, width = (COLOURS[0], 2.5) if row.is_main else (GREY, 1.2)
        axes.plot(row.test.ci or (), [place, place], color=colour, linewidth=width)
        axes.plot(row.test.difference or 0, place, "o", color=colour, markersize=3 + width)
    _dotted_line(axes, 0)
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    which = _minus(*pairs[0]) if len(pairs) == 1 else "Difference"
    if len(report.table.verdicts) > MOST_PAIRS:
        which = f"The first {MOST_PAIRS} of {len(report.table.verdicts)} pairs"
    axes.set_xlabel(f"{which} (points), 95% interval", loc="right")
    return figure


def _minus(first: str, second: str) -> str:
    return f"{first.upper()[:10]} − {second.upper()[:10]}"


def _concepts(report: Report) -> Figure:
    concepts = report.breakdowns.by_concept
    figure = _figure(report, max(1.3, 0.5 * len(report.methods)), left_margin=0.85)
    axes = figure.add_subplot()
    for place, method in enumerate(report.methods):
        means = [] if concepts.empty else sorted(concepts["mean"][concepts["method"] == method])
        offsets = (np.arange(len(means)) * GOLDEN_RATIO % 1 - 0.5) * 0.6
        axes.plot(means, place + offsets, "o", color=_colour(place), markersize=4, alpha=0.7)
    _dotted_line(axes, 100 * float(report.scoring.chance))
    axes.set_yticks(range(len(report.methods)), [method.upper()[:9] for method in report.methods])
    axes.set(xlim=SCORE_AXIS, ylim=(len(report.methods) - 0.5, -0.5))
    axes.set_xlabel("A concept's mean score (%); dotted: chance")
    return figure


class Plot(NamedTuple):
    draw: Callable[[Report], Figure]
    caption: str


PLOTS = {
    "scores": Plot(_scores, "The distribution of players’ mean scores, by method."),
    "differences": Plot(_differences, "The difference between methods, by each test."),
    "concepts": Plot(_concepts, "Each dot is one concept."),
}
