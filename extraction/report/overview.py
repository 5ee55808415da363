"""What the report's overview says of each method, over all its bundles."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from extraction.metrics.results import BundleResult, Results, verdict


@dataclass(frozen=True)
class Quantity:
    """A number that each bundle may have, charted by class."""

    name: str  # of its chart's files
    title: str
    maximum: float | None  # None for a count
    of: Callable[[BundleResult], float | None]


QUANTITIES = (
    Quantity("concepts", "Concepts", None, lambda result: len(result.concepts)),
    Quantity("coherence", "Mean concept coherence", 1, lambda result: result.mean_coherence),
    Quantity("faith", "Faith", 1, lambda result: result.faith),
    Quantity(
        "machine-player", "Machine player (%)", 100, lambda result: result.machine_player_percent
    ),
)


@dataclass(frozen=True)
class MethodSummary:
    """Counts of verdicts, over the bundles whose deletion was measured."""

    label: str
    bundles: int
    order_verdicts: Counter[str]
    top_concept_verdicts: Counter[str]


def summarise_methods(results: Results) -> list[MethodSummary]:
    deletions = defaultdict(list)
    for result in results.bundles:
        if result.deletion:
            deletions[result.label].append(result.deletion)
    return [
        MethodSummary(
            label=label,
            bundles=len(deletions[label]),
            order_verdicts=Counter(verdict(curves.advantage) for curves in deletions[label]),
            top_concept_verdicts=Counter(
                verdict(curves.top_advantage) for curves in deletions[label]
            ),
        )
        for label in sorted(deletions)
    ]
