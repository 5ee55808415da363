"""The report's charts. Each returns a figure, sized for a column or the page of a paper."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from extraction.bundle import Estimate
from extraction.metrics.results import BundleResult, ClassResult, Similarity
from extraction.report.overview import Quantity
from extraction.report.sheets import Row
from extraction.report.style import DROPPED, INK, MERGED, shorten
from extraction.shared.measures import MEASURES

COLUMN = 3.5  # inches
MAX_LABELLED_CONCEPTS = 24  # a larger matrix gets a colour bar, and no numbers in its cells
FRAME = "#e69f00"
Colours = Mapping[str, str]  # by a bundle's label


def importance(result: BundleResult, measure: str, colour: str) -> Figure:
    figure, axes = _bar_chart([shorten(concept.name, 22) for concept in result.concepts])
    means, lows, highs = columns(
        [concept.importance for concept in result.concepts if concept.importance]
    )
    axes.barh(range(len(means)), means, 0.7, color=colour)
    axes.hlines(range(len(means)), lows, highs, INK, linewidth=1)
    axes.set_xlabel(MEASURES[measure].global_title)
    return figure


def coherence(rows: Sequence[Row], colour: str, threshold: float | None) -> Figure:
    figure, axes = _bar_chart([shorten(row.concept.name, 22) for row in rows])
    colours = {"": colour, "dropped": DROPPED, "merged": MERGED}
    values = [row.concept.coherence or 0 for row in rows]
    bars = axes.barh(range(len(rows)), values, 0.7, color=[colours[row.mark] for row in rows])
    axes.bar_label(bars, [row.mark for row in rows], label_type="center", color="white", size=7)
    if threshold is not None:
        axes.axvline(threshold, color=INK, linestyle=":", linewidth=1)
    axes.set(xlim=(0, 1), xlabel="Coherence (mean cosine)")
    return figure


def similarity(matrix: Similarity, threshold: float | None) -> Figure:
    """Pairs above `threshold`, which the method merges, are framed."""
    count = len(matrix.names)
    side = max(COLUMN, 0.25 * min(count, MAX_LABELLED_CONCEPTS) + 0.6)
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot()
    cosines = np.array(matrix.cosines)
    cells = axes.pcolormesh(cosines, cmap="RdBu", vmin=-1, vmax=1)
    labels = [shorten(name, 12) for name in _without_common_stem(matrix.names)]
    rotation = 90 if max(len(label) for label in labels) > 2 else 0
    axes.set_xticks(np.arange(count) + 0.5, labels, rotation=rotation)
    axes.set_yticks(np.arange(count) + 0.5, labels)
    axes.set(aspect="equal", ylim=(count, 0), xlabel=f"Cosine between {matrix.of}", frame_on=False)
    axes.tick_params(length=0)
    if count > MAX_LABELLED_CONCEPTS:
        figure.colorbar(cells, shrink=0.7)
        return figure
    for (row, column), value in np.ndenumerate(cosines):
        axes.text(
            column + 0.5,
            row + 0.5,
            f"{value:z.2f}".replace("0.", ".").replace("1.00", "1"),
            color="white" if abs(value) > 0.6 else INK,
            ha="center",
            va="center",
            size=7 if count > 8 else 8,
            in_layout=False,
        )
        if threshold is not None and row != column and value > threshold:
            axes.plot(column + np.array([0, 1, 1, 0, 0]), row + np.array([0, 0, 1, 1, 0]), FRAME)
    return figure


def by_class(classes: Sequence[ClassResult], colours: Colours, quantity: Quantity) -> Figure:
    """One group of bars for each class and model."""
    names = [shorten(result.class_name, 18) for result in classes]
    if len({(result.model, result.layer) for result in classes}) > 1:
        models = [shorten(result.model, 18) for result in classes]
        names = [f"{name}\n{model}" for name, model in zip(names, models, strict=True)]
    figure, axes = _bar_chart(
        names,
        row_height=0.13 * len(colours) + 0.12,
        margin=0.7 + 0.2 * math.ceil(len(colours) / 3),
        min_rows=2,
    )
    height = 0.8 / len(colours)
    for place, (label, colour) in enumerate(colours.items()):
        positions, values = [], []
        for row, result in enumerate(classes):
            for bundle in result.bundles:
                value = quantity.of(bundle)
                if bundle.label == label and value is not None:
                    positions.append(row - 0.4 + (place + 0.5) * height)
                    values.append(value)
        bars = axes.barh(positions, values, height, color=colour)
        axes.bar_label(bars, fmt="%.2f" if quantity.maximum == 1 else "%.0f", padding=2, size=6.5)
    axes.set(xlabel=quantity.title, xlim=(0, quantity.maximum))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=quantity.maximum is None))
    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, handlelength=1)
    return figure


def _bar_chart(
    labels: Sequence[str], row_height: float = 0.22, margin: float = 0.6, min_rows: int = 13
) -> tuple[Figure, Axes]:
    """Empty axes for horizontal bars, the first at the top."""
    height = margin + row_height * max(len(labels), min_rows)
    figure = Figure((COLUMN, height), layout="constrained")
    axes = figure.add_subplot()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure, axes


def columns(estimates: Sequence[Estimate]) -> NDArray[np.float64]:
    """Their means, lows and highs: (3, n)."""
    return np.array([(estimate.mean, estimate.low, estimate.high) for estimate in estimates]).T


def _without_common_stem(names: Sequence[str]) -> Sequence[str]:
    """`church_0` and `church_1` become `0` and `1`."""
    parts = [name.rpartition("_") for name in names]
    if len({stem for stem, _, _ in parts}) > 1:
        return names
    return [ending for _, _, ending in parts]
