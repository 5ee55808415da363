"""One table over methods, models and classes, and its files."""

import csv
import io
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from extraction.bundle import Estimate
from extraction.metrics.results import BundleResult, Results, estimate
from extraction.shared.escaping import as_latex_text, defuse

ALL_CLASSES = "(all)"
NOT_PEOPLE = "The players are machines: none of this is a human result."


@dataclass(frozen=True)
class Cell:
    mean: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    digits: int
    of: Callable[[BundleResult], float | Estimate | None]
    limits: tuple[float, float] = (-float("inf"), float("inf"))  # of what it can be

    def text(self, value: float) -> str:
        return f"{value:z.{self.digits}f}"

    def cell(self, value: float | Estimate) -> Cell:
        if not isinstance(value, Estimate):
            return Cell(value)
        lowest, highest = self.limits
        return Cell(value.mean, max(value.low, lowest), min(value.high, highest))


def _machine_player(result: BundleResult) -> float | Estimate | None:
    """With an interval over its concepts."""
    percents = [concept.machine_player_percent for concept in result.concepts]
    known = [percent for percent in percents if percent is not None]
    mean = result.machine_player_percent
    if mean is None or len(known) < 2:
        return mean
    over_concepts = estimate(known)
    margin = over_concepts.high - over_concepts.mean
    return Estimate(mean, mean - margin, mean + margin)


PERCENT = (0, 100)
COLUMNS = (
    Column("machine_player", "Machine player (%)", 1, _machine_player, PERCENT),
    Column(
        "weighted_player",
        "By importance (%)",
        1,
        lambda result: result.weighted_player_percent,
        PERCENT,
    ),
    Column(
        "colour_player", "Colour only (%)", 1, lambda result: result.colour_player_percent, PERCENT
    ),
    Column(
        "unimportant",
        "Unimportant concepts (%)",
        0,
        lambda result: result.unimportant_percent,
        PERCENT,
    ),
    Column("faith", "Faith", 2, lambda result: result.faith, (0, 1)),
    Column(
        "deletion_auc",
        "Deletion AUC",
        2,
        lambda result: result.deletion.auc if result.deletion else None,
    ),
    Column(
        "deletion_lead",
        "Lead over a random order",
        2,
        lambda result: result.deletion.advantage if result.deletion else None,
    ),
    Column(
        "overlap",
        "Overlap of top maps",
        2,
        lambda result: result.overlap.top_three if result.overlap else None,
        (-1, 1),
    ),
)


@dataclass(frozen=True)
class Entry:
    """A method on one network and layer, for one class or as the mean over its classes."""

    label: str
    model: str
    layer: str
    class_name: str
    classes: int
    concepts: float
    cells: list[Cell | None]  # in the order of COLUMNS


@dataclass(frozen=True)
class Leaderboard:
    means: list[Entry]  # by the machine player's score
    by_class: list[Entry]
    has_equal_classes: bool


def leaderboard_of(results: Results) -> Leaderboard:
    groups = defaultdict(list)
    for of_class in results.classes:
        for result in of_class.bundles:
            values = [column.of(result) for column in COLUMNS]
            cells = [
                None if value is None else column.cell(value)
                for column, value in zip(COLUMNS, values, strict=True)
            ]
            key = (result.label, of_class.model, of_class.layer)
            groups[key].append(Entry(*key, of_class.class_name, 1, len(result.concepts), cells))
    means = sorted(map(_mean_of, groups.values()), key=_rank)
    by_class = sorted(
        (entry for entries in groups.values() for entry in entries),
        key=lambda entry: (entry.class_name, _rank(entry)),
    )
    class_sets = {frozenset(entry.class_name for entry in entries) for entries in groups.values()}
    return Leaderboard(means, by_class, has_equal_classes=len(class_sets) == 1)


def _rank(entry: Entry) -> float:
    return -entry.cells[0].mean if entry.cells[0] else 1


def _mean_of(entries: Sequence[Entry]) -> Entry:
    """Classes are the sample. One class keeps its own intervals, over photos or concepts."""
    cells: list[Cell | None] = []
    for place, column in enumerate(COLUMNS):
        known = [cell for entry in entries if (cell := entry.cells[place])]
        if len(known) > 1:
            cells.append(column.cell(estimate([cell.mean for cell in known])))
        else:
            cells.append(known[0] if known else None)
    first, concepts = entries[0], fmean(entry.concepts for entry in entries)
    return Entry(first.label, first.model, first.layer, ALL_CLASSES, len(entries), concepts, cells)


def as_csv(board: Leaderboard) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    measures = [column.key + ending for column in COLUMNS for ending in ("", "_low", "_high")]
    writer.writerow(["method", "model", "layer", "class", "classes", "concepts", *measures])
    for entry in [*board.means, *board.by_class]:
        names = map(defuse, (entry.label, entry.model, entry.layer, entry.class_name))
        numbers = [
            None if number is None else round(number, 4)
            for cell in entry.cells
            for number in ((cell.mean, cell.low, cell.high) if cell else (None, None, None))
        ]
        writer.writerow([*names, entry.classes, round(entry.concepts, 2), *numbers])
    return text.getvalue().encode()


def as_latex(board: Leaderboard) -> bytes:
    """The means. It needs the packages booktabs and graphicx."""
    titles = ["Method", "Model", "Classes", *(column.title for column in COLUMNS)]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\caption{Means over classes, with 95\% intervals. " + NOT_PEOPLE + "}",
        r"\resizebox{\textwidth}{!}{\begin{tabular}{ll" + "r" * (len(titles) - 2) + "}",
        r"\toprule",
        " & ".join(_in_two_lines(title) for title in titles) + r" \\",
        r"\midrule",
    ]
    for entry in board.means:
        names = [as_latex_text(entry.label), as_latex_text(f"{entry.model}, {entry.layer}")]
        cells = [_latex_cell(*pair) for pair in zip(COLUMNS, entry.cells, strict=True)]
        lines.append(" & ".join([*names, str(entry.classes), *cells]) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
    return "\n".join(lines).encode()


def _in_two_lines(title: str) -> str:
    return r"\shortstack{" + r"\\".join(map(as_latex_text, textwrap.wrap(title, 13))) + "}"


def _latex_cell(column: Column, cell: Cell | None) -> str:
    if cell is None:
        return "--"
    if cell.low is None or cell.high is None:
        return f"${column.text(cell.mean)}$"
    interval = f"[{column.text(cell.low)}, {column.text(cell.high)}]"
    return rf"${column.text(cell.mean)}$ {{\scriptsize ${interval}$}}"
