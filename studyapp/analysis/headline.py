"""What a paper's one table gives for each condition."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from studyapp.analysis.comparisons import Comparison
from studyapp.analysis.table import Pair, ScoreTable
from studyapp.analysis.verdict import Side, against_level


@dataclass(frozen=True)
class Result:
    """One condition on one measure, in percent."""

    mean: float | None
    ci: tuple[float, float] | None
    against_chance: Comparison | None  # None where the measure has no chance level
    against_reference: Comparison | None  # None for the reference itself
    weighted: float | None = None  # by the concepts' importance


def score_results(
    answers: pd.DataFrame,
    table: ScoreTable,
    unselected: Mapping[str, Side],
    chance: float | None,
    classes_are_fixed: bool,
) -> dict[str, Result]:
    """`unselected` has the players who were left out for their score too.

    Without them, a condition that is at chance would seem to lie above it.
    """

    def against(side: Side, level: float) -> Comparison:
        verdict = against_level(side, level)
        return verdict.on_these_classes if classes_are_fixed else verdict.over_classes

    differences = from_reference(table.on_these_classes if classes_are_fixed else table.verdicts)
    weighted, results = _weighted_scores(answers), {}
    for method, side in table.sides.items():
        mean = against(side, 0)
        results[method] = Result(
            mean=mean.difference if mean.ci else mean.mean[0],
            ci=mean.ci and (max(mean.ci[0], 0), min(mean.ci[1], 100)),
            against_chance=None if chance is None else against(unselected[method], chance),
            against_reference=differences.get(method),
            weighted=weighted.get(method),
        )
    return results


def from_reference(tests: Mapping[Pair, Comparison]) -> dict[str, Comparison]:
    """Each other condition less the reference, which leads the first pair."""
    reference = next((first for first, _ in tests), None)
    return {other: test.reversed() for (first, other), test in tests.items() if first == reference}


def _weighted_scores(answers: pd.DataFrame) -> dict[str, float]:
    """The concepts' scores weighted by their shares of importance, and then each class once."""
    if not {"importance", "concept_id", "class"} <= set(answers.columns):
        return {}
    concepts = answers.groupby(["method", "class", "concept_id"])[["percent", "importance"]].mean()
    concepts["points"] = concepts["percent"] * concepts["importance"]
    classes = concepts.groupby(["method", "class"]).sum()
    means = (classes["points"] / classes["importance"]).groupby("method").mean()
    return {str(method): float(mean) for method, mean in means.dropna().items()}
