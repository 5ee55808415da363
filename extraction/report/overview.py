"""What the report's overview says of each method, over all its bundles."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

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
    """Counts of verdicts, and means over the bundles that have each number."""

    label: str
    bundles: int
    order_verdicts: Counter[str]
    top_concept_verdicts: Counter[str]
    concepts: float | None
    coherence: float | None
    top_concept_change: float | None
    faith: float | None
    machine_player_percent: float | None


def summarise_methods(results: Results) -> list[MethodSummary]:
    by_label = defaultdict(list)
    for result in results.bundles:
        by_label[result.label].append(result)
    return [_summarise(label, by_label[label]) for label in sorted(by_label)]


def _summarise(label: str, results: list[BundleResult]) -> MethodSummary:
    deletions = [result.deletion for result in results]
    return MethodSummary(
        label=label,
        bundles=len(results),
        order_verdicts=Counter(verdict(curves.advantage) for curves in deletions),
        top_concept_verdicts=Counter(verdict(curves.top_advantage) for curves in deletions),
        concepts=_mean(len(result.concepts) for result in results),
        coherence=_mean(result.mean_coherence for result in results),
        top_concept_change=_mean(curves.cumulative[1].change.mean for curves in deletions),
        faith=_mean(result.faith for result in results),
        machine_player_percent=_mean(result.machine_player_percent for result in results),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
