"""Panels of labelled rows, one below the other. They are laid out by hand, in inches.

That draws twice as fast as Matplotlib's own layout. Every text is measured, so none is cut off.
"""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from extraction.shared.plot_style import RC_PARAMS, UNDATED
from studyapp.analysis.presentation.sentences import filtered_to
from studyapp.analysis.report import Report

FONT_SIZE = 9
STYLE = {**RC_PARAMS, "font.size": FONT_SIZE}
GREY = "#565d73"
WARNING_COLOUR = "#8a5a00"
WIDTH, MARGIN, GAP, LINE_HEIGHT, BELOW_AXIS = 4.4, 0.08, 0.1, 0.15, 0.36
WIDEST_LABEL = 1.7
SLACK = 1.04  # a viewer that fits letters to its pixels sets them a little wider
LAST_TICK = 0.15  # room for half its label


@dataclass(frozen=True)
class Panel:
    title: str
    labels: Sequence[str]  # row i is at y = i, counted from the top
    notes: Sequence[str] = ()  # at each row's right
    row_height: float = 0.24


def saved(draw: Callable[[], Figure], kind: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph|Matplotlib currently"
        )  # an SVG's viewer has its own fonts
        draw().savefig(buffer, format=kind, metadata=UNDATED[kind])
    return buffer.getvalue()


def stamp_of(report: Report) -> str:
    """What keeps a figure honest once it is copied elsewhere."""
    marks = {
        "Simulated players.": report.simulated,
        f"The effect is planted: {report.planted}.": report.planted,
        "Sample material.": report.sample,
        filtered_to(report): True,
    }
    return " ".join(mark for mark, applies in marks.items() if applies).strip()


def stacked(stamp: str, panels: Sequence[Panel]) -> tuple[Figure, list[Axes]]:
    """An empty pair of axes for each panel, with the texts around it."""
    line_width = WIDTH - 2 * MARGIN
    stamp_lines = wrapped(stamp, line_width)
    titles = [wrapped(panel.title, line_width, "bold") for panel in panels]
    labels = [[wrapped(label, WIDEST_LABEL) for label in panel.labels] for panel in panels]

    label_lines = [line for rows in labels for label in rows for line in label]
    notes = [note for panel in panels for note in panel.notes]
    left = MARGIN + _widest(label_lines) + GAP
    right = WIDTH - MARGIN - max(LAST_TICK, GAP + _widest(notes))

    heights = list(map(_axes_height, panels, labels, strict=True))
    text_height = LINE_HEIGHT * (len(stamp_lines) + sum(map(len, titles)))
    spacing = MARGIN + GAP + len(panels) * (BELOW_AXIS + GAP / 2)
    height = sum(heights) + text_height + spacing
    figure = Figure((WIDTH, height))

    def write(lines: Sequence[str], x: float, y: float, **style: str) -> None:
        if lines:
            figure.text(x / WIDTH, y / height, "\n".join(lines), **style)  # type: ignore[arg-type]

    top = height - MARGIN
    write(stamp_lines, MARGIN, top, va="top", color=WARNING_COLOUR)
    top -= LINE_HEIGHT * len(stamp_lines) + GAP
    all_axes = []
    for panel, title, rows, axes_height in zip(panels, titles, labels, heights, strict=True):
        write(title, MARGIN, top, va="top", weight="bold")
        top -= LINE_HEIGHT * len(title) + GAP / 2
        bottom = top - axes_height
        box = (left / WIDTH, bottom / height, (right - left) / WIDTH, axes_height / height)
        axes = figure.add_axes(box, ylim=(max(len(rows), 1) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        for place, label in enumerate(rows):
            middle = top - (place + 0.5) * axes_height / len(rows)
            write(label, left - GAP, middle, ha="right", va="center")
            write(panel.notes[place : place + 1], right + GAP, middle, va="center", color=GREY)
        all_axes.append(axes)
        top = bottom - BELOW_AXIS
    return figure, all_axes


def _axes_height(panel: Panel, labels: Sequence[list[str]]) -> float:
    """Each row is as high as the label with the most lines needs."""
    needed = [LINE_HEIGHT * (len(lines) + 0.4) for lines in labels]
    return max(len(labels), 1) * max([panel.row_height, *needed])


def dotted_line(axes: Axes, at: float | None) -> None:
    if at is not None:
        axes.axvline(at, color=GREY, linestyle=":", linewidth=1)


def wrapped(text: str, inches: float, weight: str = "normal") -> list[str]:
    """In lines no wider than that. A long name breaks after a sign such as _, or else anywhere."""
    if _widest([text], weight) <= inches:
        return [text] if text else []
    lines = [""]
    for word in re.findall(r"[^ _/-]+[ _/-]*|[ _/-]+", text):
        for piece in [word] if _widest([word.strip()], weight) <= inches else word:
            if _widest([(lines[-1] + piece).strip()], weight) > inches:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _widest(lines: Sequence[str], weight: str = "normal") -> float:
    font = FontProperties(size=FONT_SIZE, weight=weight)
    points = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return SLACK * max(points, default=0) / 72
