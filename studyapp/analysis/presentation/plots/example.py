"""The figure of one question, for a paper's methods section."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from studyapp.analysis.presentation.plots.layout import GREY, LINE_HEIGHT, saved, wrapped
from studyapp.design.pool import DrawnQuestion
from studyapp.tasks.scoring import Scoring

SIDE, GAP, MARGIN = 0.8, 0.06, 0.1  # inches
STEP = SIDE + GAP
GROUP_GAP = 0.1
RIGHT_COLOUR = "#14683f"
PICTURES_A_ROW = 4  # where there are no groups to choose from
PathOf = Callable[[str], Path]  # of a tile


def render_example(
    question: DrawnQuestion, scoring: Scoring, caption: str, path_of: PathOf, kind: str
) -> bytes:
    return saved(partial(_draw, question, scoring, caption, path_of), kind)


def _draw(question: DrawnQuestion, scoring: Scoring, caption: str, path_of: PathOf) -> Figure:
    right, *wrong = ([tile.file for tile in group.tiles] for group in question.groups)
    # The right one stands second, as it might for a player.
    groups = [*wrong[:1], right, *wrong[1:]]
    if scoring.is_in_words:
        rows = [right[start:][:PICTURES_A_ROW] for start in range(0, len(right), PICTURES_A_ROW)]
        frame = None
    elif len(right) == 1:
        rows, frame = [[file for [file] in groups]], (1, 0, 1)  # column, row, width
    else:
        rows, frame = groups, (0, 1, len(right))
    left = MARGIN + (STEP + 2 * GROUP_GAP) * len(question.examples)
    row_step = STEP + (GROUP_GAP if frame else 0)
    width = left + STEP * len(rows[0]) - GAP + MARGIN
    lines = wrapped(caption, width - 2 * MARGIN)
    height = 2 * MARGIN + row_step * len(rows) + LINE_HEIGHT * len(lines)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()

    def show(file: str, x: float, y: float) -> None:
        with Image.open(path_of(file)) as tile:
            extent = (x, x + SIDE, y + SIDE, y)
            axes.imshow(np.asarray(tile), extent=extent, aspect="auto", interpolation="none")

    for row, files in enumerate(rows):
        for column, file in enumerate(files):
            show(file, left + STEP * column, MARGIN + row_step * row)
    for example in question.examples:
        top = MARGIN + row_step * (len(rows) - 1) / 2
        show(example.file, MARGIN, top)
        axes.text(MARGIN + SIDE / 2, top - GAP, "Example", ha="center", va="bottom")
    if frame:
        column, row, count = frame
        corner = (left + STEP * column - GAP / 2, MARGIN + row_step * row - GAP / 2)
        axes.add_patch(
            Rectangle(corner, STEP * count, STEP, fill=False, color=RIGHT_COLOUR, lw=2.5)
        )
    axes.text(MARGIN, MARGIN + row_step * len(rows), "\n".join(lines), va="top", color=GREY)
    return figure
