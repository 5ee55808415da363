"""What a method returns, and the usual step from a factorisation to concepts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from extraction.dictionaries.cosines import Vectors, coherence
from extraction.dictionaries.interface import Factors


@dataclass(frozen=True)
class FittedConcept:
    components: tuple[int, ...]  # the directions that it stands for
    patches: NDArray[np.intp]  # indices into the result's `boxes`, best first
    scores: Vectors  # of those patches
    coherence: float
    weight: float | None = None
    heat_maps: Sequence[Vectors] = ()  # for the photos of the first patches, each (h, w)
    number: int | None = None  # in its name, if not its components'


@dataclass(frozen=True)
class RejectedConcept:
    concept: FittedConcept
    reason: Literal["incoherent", "merged"]
    merged_into: FittedConcept | None = None


@dataclass(frozen=True, kw_only=True)
class FitResult:
    concepts: list[FittedConcept]
    directions: Vectors | None = None  # Hᵀ, (r, d); without them there is no Faith
    photo_indices: NDArray[np.intp]  # (patches,): the photo of each patch
    boxes: NDArray[np.int64]  # (patches, 4): left, top, right, bottom in that photo's view
    # A patch's pixels in its photo's view, (side, side), if the rest of its box is to be grey.
    mask_of: Callable[[int], NDArray[np.bool_]] | None = None
    candidate_count: int | None = None  # how many patches a concept chose from, if not all
    rejected: list[RejectedConcept] = field(default_factory=list)
    cavs: Vectors | None = None  # (r, d)
    negative_mean: Vectors | None = None  # (d,); with it, explanations need no other negatives
    diagnostics: dict[str, object] = field(default_factory=dict)  # any JSON, for the manifest
    warnings: list[str] = field(default_factory=list)  # for the user
    heat_level: float = 0.5  # where heat maps are outlined


def best_first(scores: Vectors, count: int) -> NDArray[np.intp]:
    """The indices of the `count` highest scores."""
    return np.argsort(-scores, kind="stable")[:count]


def top_patches(factors: Factors, vectors: Vectors, count: int) -> list[FittedConcept]:
    """One concept a direction: the `count` patches that hold most of it. `vectors` are theirs."""
    concepts = []
    for component, scores in enumerate(factors.scores()):
        best = best_first(scores, count)
        concepts.append(FittedConcept((component,), best, scores[best], coherence(vectors[best])))
    return concepts
