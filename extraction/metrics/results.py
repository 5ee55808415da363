"""What `evaluate` finds: the structure of results.json."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import stats

from extraction.bundle import Estimate
from extraction.inference.engine import Fingerprint
from extraction.settings import Evaluation


def estimate(per_photo: NDArray[np.floating] | Sequence[float]) -> Estimate:
    """The mean, with Student's 95% interval."""
    values = np.asarray(per_photo, np.float64)
    mean = float(values.mean())
    quantile = stats.t.ppf(0.975, df=len(values) - 1)
    margin = float(quantile * values.std(ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin)


class Step(Struct, frozen=True):
    logit: float
    change: Estimate  # from the clean photo
    masked: float  # the share of pixels set to zero


class Deletion(Struct, frozen=True):
    """Each curve starts with the clean photo."""

    cumulative: list[Step]
    one_at_a_time: list[Step]
    random_order: list[Step]
    advantage: Estimate | None  # how far `cumulative` lies below `random_order` between their ends
    top_advantage: Estimate | None  # how much more the top concept costs than the average one
    auc: Estimate  # the mean change of the logit while the first fifth of a photo is masked
    random_auc: Estimate
    photos: int


class Overlap(Struct, frozen=True):
    """The mean correlation of two concepts' maps in one photo."""

    top_three: float | None
    all_concepts: float | None


class Contrast(Struct, frozen=True):
    """The measures again, with the maps that tell a concept from its siblings."""

    deletion: Deletion
    overlap: Overlap


def verdict(advantage: Estimate | None) -> str:
    if advantage is None or advantage.low <= 0 <= advantage.high:
        return "no clear difference"
    return "beats random" if advantage.low > 0 else "loses to random"


class Faith(Struct, frozen=True):
    fidelity: float | None
    coherence: float | None
    faith: float | None
    pearson: float | None


class HeldOut(Struct, frozen=True):
    photos: int
    refitted: bool  # the bundle had seen them, so its method was fitted again without them
    fitted: Faith
    random_directions: Faith


class ConceptResult(Struct, frozen=True):
    name: str
    coherence: float | None
    importance: Estimate | None = None
    mean_attribution: float | None = None  # differs from the importance for weights only
    machine_player_percent: float | None = None  # where it is the right answer


class Similarity(Struct, frozen=True):
    of: str  # the kind of vectors
    names: list[str]
    cosines: list[list[float]]


class BundleResult(Struct, frozen=True, kw_only=True):
    """What needs logits is None for an encoder, and without photos."""

    bundle: str
    method: str
    label: str  # tells apart bundles of one method
    concepts: list[ConceptResult]  # most important first
    notes: list[str]
    measure: str | None = None
    similarity: Similarity | None = None
    deletion: Deletion | None = None
    overlap: Overlap | None = None
    contrast: Contrast | None = None
    held_out: HeldOut | None = None
    machine_player_percent: float | None = None
    colour_player_percent: float | None = None
    weighted_player_percent: float | None = None  # each concept by its share of the importance
    unimportant_percent: float | None = None  # of the concepts

    @property
    def mean_coherence(self) -> float | None:
        known = [concept.coherence for concept in self.concepts if concept.coherence is not None]
        return float(np.mean(known)) if known else None

    @property
    def fidelity(self) -> float | None:
        return self.held_out.fitted.fidelity if self.held_out else None

    @property
    def faith(self) -> float | None:
        return self.held_out.fitted.faith if self.held_out else None


class ClassResult(Struct, frozen=True):
    """The bundles of one class, network and layer, measured on the same photos."""

    class_name: str
    class_index: int | None
    model: str
    layer: str
    network: Fingerprint
    photos: list[str]
    unseen_photos: int  # of these, by every bundle
    bundles: list[BundleResult]


class Results(Struct, frozen=True):
    version: str
    settings: Evaluation
    classes: list[ClassResult]
    failures: list[str]

    @property
    def bundles(self) -> list[BundleResult]:
        return [bundle for result in self.classes for bundle in result.bundles]
