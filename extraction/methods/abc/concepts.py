"""From patch vectors to ABC's concepts: the best rank, then dropping and merging."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.csgraph import connected_components

from extraction.attribution.visual_tcav import mean_vector
from extraction.dictionaries.cosines import Vectors, coherence, unit_rows
from extraction.errors import ExtractionError
from extraction.methods.abc.patches import embed_patches, find_boxes
from extraction.methods.fit_result import FitResult, FittedConcept, RejectedConcept, top_patches
from extraction.methods.interface import FitInput

if TYPE_CHECKING:
    from extraction.methods.abc import Abc


def find_concepts(settings: Abc, data: FitInput) -> FitResult:
    unrefined, vectors = fit_best_rank(settings, data)
    negative_mean = mean_vector(data.engine, data.negatives)
    concepts, rejected = refine(
        unrefined.concepts, vectors, negative_mean, settings, data.engine.cut.is_signed
    )
    return replace(
        unrefined,
        concepts=concepts,
        rejected=rejected,
        cavs=_cavs(unrefined.concepts, vectors, negative_mean),
        negative_mean=negative_mean,
    )


def fit_best_rank(settings: Abc, data: FitInput) -> tuple[FitResult, Vectors]:
    """The concepts of the most coherent rank, none dropped or merged, and the patches' vectors."""
    boxes = find_boxes(settings.segmentation, data.engine, data.photos)
    vectors = embed_patches(settings, data.engine, data.photos, boxes)
    lowest, highest = settings.ranks
    ranks = range(lowest, highest + 1)
    factors = dict(zip(ranks, data.factorize(vectors, ranks), strict=True))
    concepts = {rank: top_patches(factors[rank], vectors, settings.patches) for rank in ranks}
    mean_coherence = {
        rank: float(np.mean([concept.coherence for concept in concepts[rank]])) for rank in ranks
    }
    best = max(ranks, key=lambda rank: mean_coherence[rank])
    result = FitResult(
        concepts=concepts[best],
        directions=factors[best].direction_rows(),
        photo_indices=np.arange(len(boxes)).repeat([len(photo_boxes) for photo_boxes in boxes]),
        boxes=np.concatenate(boxes),
        diagnostics={
            "rank": best,
            "coherence_by_rank": {str(rank): round(mean_coherence[rank], 6) for rank in ranks},
        },
    )
    return result, vectors


def refine(
    candidates: list[FittedConcept],
    vectors: Vectors,
    negative_mean: Vectors,
    settings: Abc,
    is_signed: bool = False,
) -> tuple[list[FittedConcept], list[RejectedConcept]]:
    """Drop the incoherent concepts, then merge those whose CAVs are alike."""
    lowest = settings.lowest_coherence(is_signed)
    coherent, rejected = [], []
    for concept in candidates:
        if concept.coherence >= lowest:
            coherent.append(concept)
        else:
            rejected.append(RejectedConcept(concept, "incoherent"))
    if not coherent:
        raise ExtractionError(
            f"No concept survived: the most coherent of {len(candidates)} reaches "
            f"{max(concept.coherence for concept in candidates):.2f}, under the threshold of "
            f"{lowest:g}. Use more photos, or lower --patches or --min-coherence."
        )
    cavs = unit_rows(_cavs(coherent, vectors, negative_mean))
    group_count, group_of = connected_components(cavs @ cavs.T > settings.merge_above)
    concepts = []
    for group in range(group_count):
        parts = [coherent[index] for index in np.flatnonzero(group_of == group)]
        merged = _merge(parts, vectors)
        concepts.append(merged)
        if len(parts) > 1:
            rejected += [RejectedConcept(part, "merged", merged) for part in parts]
    return concepts, rejected


def _cavs(concepts: list[FittedConcept], vectors: Vectors, negative_mean: Vectors) -> Vectors:
    return np.stack([vectors[concept.patches].mean(0) - negative_mean for concept in concepts])


def _merge(parts: list[FittedConcept], vectors: Vectors) -> FittedConcept:
    """All patches of `parts`, each once and under its highest score."""
    patches = np.concatenate([part.patches for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    by_score = np.argsort(-scores, kind="stable")
    _, first_occurrences = np.unique(patches[by_score], return_index=True)
    kept = by_score[np.sort(first_occurrences)]
    components = tuple(component for part in parts for component in part.components)
    return FittedConcept(components, patches[kept], scores[kept], coherence(vectors[patches[kept]]))
