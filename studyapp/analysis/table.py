"""Players' mean scores by expertise and method, the tests between them, and the verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import pandas as pd

from studyapp.analysis.answers import present
from studyapp.analysis.comparisons import (
    Comparison,
    Summary,
    paired,
    summarise,
    welch,
    with_holm,
)
from studyapp.analysis.verdict import CLUSTERS, Side, side_of, verdict

ROWS = {"experts": "Experts", "non_experts": "Non-experts", "overall": "Overall"}
Pair = tuple[str, str]  # of methods
Tests = dict[Pair, dict[str, Comparison]]  # by pair, then by row


@dataclass(frozen=True)
class ScoreTable:
    samples: dict[str, pd.DataFrame] = field(repr=False)  # by row: players x methods, in percent
    sides: dict[str, Side] = field(repr=False)  # by method
    cells: dict[str, dict[str, Summary]]  # by row, then by method
    welch: Tests
    paired: Tests
    between_expertise: dict[str, Comparison]  # by method
    verdicts: dict[Pair, Comparison]
    on_these_classes: dict[Pair, Comparison]
    shared_classes: dict[Pair, list[str]]

    def samples_classes(self, pair: Pair) -> bool:
        """Whether this pair's verdict is about classes in general."""
        return len(self.shared_classes[pair]) > 1


def pairs_of(methods: Sequence[str], primary: str) -> list[Pair]:
    """Those that are tested, and that Holm corrects over."""
    if primary:
        return [(primary, other) for other in methods if other != primary]
    return list(combinations(methods, 2))


def sides_of(answers: pd.DataFrame, methods: Sequence[str]) -> dict[str, Side]:
    needed = answers[present(answers, ("participant", "percent", "class", *CLUSTERS))]
    return {method: side_of(needed[answers["method"] == method]) for method in methods}


def score_table(answers: pd.DataFrame, methods: Sequence[str], primary: str = "") -> ScoreTable:
    """Every player has answers on every method."""
    sides = sides_of(answers, methods)
    means = pd.DataFrame({method: side.player_means for method, side in sides.items()})
    is_expert = answers.groupby("participant")["expert"].first()
    samples = {
        "experts": means[is_expert.fillna(False)],
        "non_experts": means[~is_expert.fillna(True)],
        "overall": means,
    }
    pairs = pairs_of(methods, primary)
    verdicts = {(a, b): verdict(sides[a], sides[b]) for a, b in pairs}
    return ScoreTable(
        samples=samples,
        sides=sides,
        cells={
            row: {method: summarise(sample[method]) for method in methods}
            for row, sample in samples.items()
        },
        welch=_between_methods(welch, samples, pairs),
        paired=_between_methods(paired, samples, pairs),
        between_expertise={
            method: welch(samples["experts"][method], samples["non_experts"][method])
            for method in methods
        },
        verdicts=with_holm({pair: verdicts[pair].over_classes for pair in pairs}),
        on_these_classes=with_holm({pair: verdicts[pair].on_these_classes for pair in pairs}),
        shared_classes={pair: verdicts[pair].shared_classes for pair in pairs},
    )


def _between_methods(
    test: Callable[[pd.Series, pd.Series], Comparison],
    samples: dict[str, pd.DataFrame],
    pairs: list[Pair],
) -> Tests:
    """Holm corrects over the pairs, within each row."""
    by_row = {
        row: with_holm({(a, b): test(sample[a], sample[b]) for a, b in pairs})
        for row, sample in samples.items()
    }
    return {pair: {row: by_row[row][pair] for row in samples} for pair in pairs}
