"""Figures of how players and concepts spread."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from extraction.shared.method_names import spelled
from studyapp.analysis.presentation.plots.layout import Panel, dotted_line, stacked, stamp_of
from studyapp.analysis.report import Report

SCORE_AXIS = (-4, 102)
BIN_EDGES = np.arange(-3.75, 102, 5)  # between the scores that 20 questions can give
GOLDEN_RATIO = 0.618  # its multiples spread points evenly, with no random numbers
ROW_SHARE = 0.9  # that the highest bar takes


def of_players(report: Report) -> Figure:
    means = report.table.samples["overall"]
    counts = [np.histogram(means[method], BIN_EDGES)[0] for method in report.methods]
    highest = max(int(np.max(counts)), 1)
    figure, axes = _by_condition(report, "player", f"; the highest bar is {highest}", 0.7)
    for place, (method, heights) in enumerate(zip(report.methods, counts, strict=True)):
        floor = place + 0.5
        tops = floor - ROW_SHARE * heights / highest
        axes.stairs(tops, BIN_EDGES, baseline=floor, fill=True, color=report.colours[method])
    return figure


def of_concepts(report: Report) -> Figure:
    concepts = report.breakdowns.by_concept
    figure, axes = _by_condition(report, "concept", "", 0.5)
    for place, method in enumerate(report.methods):
        means = [] if concepts.empty else sorted(concepts["mean"][concepts["method"] == method])
        offsets = (np.arange(len(means)) * GOLDEN_RATIO % 1 - 0.5) * 0.6
        axes.plot(
            means, place + offsets, "o", color=report.colours[method], markersize=4, alpha=0.7
        )
    return figure


def _by_condition(report: Report, unit: str, remark: str, row_height: float) -> tuple[Figure, Axes]:
    chance = report.scoring.chance_percent
    title = f"{report.scoring.measure} (%), by {unit}{remark}"
    if chance is not None:
        title += "; dotted: chance"
    panel = Panel(title, list(map(spelled, report.methods)), row_height=row_height)
    figure, [axes] = stacked(stamp_of(report), [panel])
    dotted_line(axes, chance)
    axes.set(xlim=SCORE_AXIS, xticks=range(0, 101, 25))
    return figure, axes
