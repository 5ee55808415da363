"""Figures of estimates with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from extraction.shared.method_names import spelled
from studyapp.analysis.comparisons import Comparison
from studyapp.analysis.presentation.grids import tests_of
from studyapp.analysis.presentation.main_table import measures_of
from studyapp.analysis.presentation.numbers import printed_p
from studyapp.analysis.presentation.plots.layout import GREY, Panel, dotted_line, stacked, stamp_of
from studyapp.analysis.report import Report

MOST_PAIRS = 6


class Mark(NamedTuple):
    label: str
    value: float | None
    bounds: tuple[float, float] | None
    colour: str
    note: str = ""


class Forest(NamedTuple):
    title: str
    marks: list[Mark]
    line: float | None
    is_in_percent: bool = False


def results(report: Report) -> Figure:
    """The main table as a figure."""
    forests = []
    correction = "; p after Holm" if len(report.table.verdicts) > 1 else ""
    for place, measure in enumerate(measures_of(report)):
        means, differences = [], []
        for method in report.main_order:
            result, name, colour = measure.results[method], spelled(method), report.colours[method]
            means.append(Mark(name, result.mean, result.ci, colour, _p(result.against_chance)))
            if test := result.against_reference:
                differences.append(Mark(name, test.difference, test.ci, colour, _p(test)))
        chance = "" if measure.chance is None else "; p against chance (dotted)"
        forests.append(Forest(f"{measure.title}{chance}", means, measure.chance, place == 0))
        if differences:
            title = f"Difference from {spelled(report.reference)} (points){correction}"
            forests.append(Forest(title, differences, 0))
    return _draw(stamp_of(report), forests)


def differences(report: Report) -> Figure:
    pairs = list(report.table.verdicts)
    forests = []
    for first, second in pairs[:MOST_PAIRS]:
        marks = [
            Mark(name, test.difference, test.ci, report.colours[first] if is_main else GREY)
            for name, test, is_overall, is_main in tests_of(report, report.table, (first, second))
            if test.ci and (is_overall or len(pairs) == 1)
        ]
        forests.append(Forest(f"{spelled(first)} − {spelled(second)} (points)", marks, 0))
    stamp = stamp_of(report)
    if len(pairs) > MOST_PAIRS:
        stamp += f" The first {MOST_PAIRS} of {len(pairs)} pairs."
    figure = _draw(stamp.strip(), forests)
    limits = [limit for axes in figure.axes for limit in axes.get_xlim()]
    for axes in figure.axes:
        axes.set_xlim(min(limits), max(limits))
    return figure


def _p(test: Comparison | None) -> str:
    if test is None or test.corrected_p is None:
        return ""
    return f"p = {printed_p(test.corrected_p)}".replace("= <", "<")


def _draw(stamp: str, forests: Sequence[Forest]) -> Figure:
    panels = [
        Panel(title, [mark.label for mark in marks], [mark.note for mark in marks])
        for title, marks, _, _ in forests
    ]
    figure, all_axes = stacked(stamp, panels)
    for axes, forest in zip(all_axes, forests, strict=True):
        _draw_marks(axes, forest.marks)
        dotted_line(axes, forest.line)
        if forest.is_in_percent:
            axes.set_xlim(0, 100)
    return figure


def _draw_marks(axes: Axes, marks: Sequence[Mark]) -> None:
    for place, mark in enumerate(marks):
        if mark.value is not None:
            low, high = mark.bounds or (mark.value, mark.value)
            line = [low, mark.value, high]
            axes.plot(line, [place] * 3, "o-", markevery=[1], color=mark.colour, clip_on=False)
