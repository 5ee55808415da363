"""The charts of c-deletion for the bundles of one class."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from extraction.metrics.deletion import AREA
from extraction.metrics.results import ClassResult, Step
from extraction.report.charts import COLUMN, Colours, columns
from extraction.report.style import FAINT, MUTED, shorten

LineStyle = dict[str, Any]
RANDOM_ORDER: LineStyle = {"linestyle": "--", "linewidth": 1}
CONTRAST: LineStyle = {"linestyle": ":", "linewidth": 1.5}
LEGEND_COLUMNS = 3


def cumulative(result: ClassResult, colours: Colours) -> Figure:
    figure, axes = _chart("Concepts removed")
    for bundle in result.bundles:
        if curves := bundle.deletion:
            places, colour = range(len(curves.cumulative)), colours[bundle.label]
            _draw_curve(axes, places, curves.cumulative, colour, bundle.label)
            axes.plot(places, _changes(curves.random_order), color=colour, **RANDOM_ORDER)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _with_legend(figure, axes, {"random order": RANDOM_ORDER})


def by_area(result: ClassResult, colours: Colours) -> Figure:
    figure, axes = _chart("Share of the photo that is masked")
    axes.axvspan(0, AREA, color=FAINT, alpha=0.5, linewidth=0)
    styles = {}
    for bundle in result.bundles:
        colour = colours[bundle.label]
        if bundle.deletion:
            steps = bundle.deletion.cumulative
            _draw_curve(axes, [step.masked for step in steps], steps, colour, bundle.label)
        if bundle.contrast:
            steps = bundle.contrast.deletion.cumulative
            axes.plot([step.masked for step in steps], _changes(steps), color=colour, **CONTRAST)
            styles["contrast maps"] = CONTRAST
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _with_legend(figure, axes, styles)


def one_at_a_time(result: ClassResult, colours: Colours) -> Figure:
    figure, axes = _chart("The one concept removed, by rank")
    for bundle in result.bundles:
        if bundle.deletion:
            steps, colour = bundle.deletion.one_at_a_time[1:], colours[bundle.label]
            places = range(1, len(steps) + 1)
            _draw_curve(axes, places, steps, colour, bundle.label)
            # One concept at random costs, on average, the mean over all of them.
            axes.plot(places, [np.mean(_changes(steps))] * len(steps), color=colour, **RANDOM_ORDER)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _with_legend(figure, axes, {"one at random": RANDOM_ORDER})


def _chart(x_title: str) -> tuple[Figure, Axes]:
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel=x_title, ylabel="Change in the class logit")
    axes.grid(axis="y")
    return figure, axes


def _changes(steps: Sequence[Step]) -> list[float]:
    return [step.change.mean for step in steps]


def _draw_curve(
    axes: Axes, places: Sequence[float], steps: Sequence[Step], colour: str, label: str
) -> None:
    means, lows, highs = columns([step.change for step in steps])
    axes.fill_between(places, lows, highs, color=colour, alpha=0.12, linewidth=0)
    axes.plot(places, means, "o-", color=colour, markersize=3, label=shorten(label, 14))


def _with_legend(figure: Figure, axes: Axes, styles: Mapping[str, LineStyle]) -> Figure:
    handles, _ = axes.get_legend_handles_labels()
    handles += [
        Line2D([], [], color=MUTED, label=label, **style) for label, style in styles.items()
    ]
    figure.legend(
        handles=handles, loc="outside upper center", ncols=LEGEND_COLUMNS, columnspacing=1
    )
    figure.set_size_inches(COLUMN + 0.3, 2.8 + 0.2 * math.ceil(len(handles) / LEGEND_COLUMNS))
    return figure
