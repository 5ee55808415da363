"""The cosines between a bundle's concepts."""

from collections.abc import Sequence

import numpy as np

from extraction.attribution.interface import Attributor
from extraction.attribution.visual_tcav import VisualTcav
from extraction.bundle import Concept
from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.metrics.results import Similarity
from extraction.pipeline.stored.contents import StoredBundle, components_of

DICTIONARY_TITLES = {"nmf": "NMF", "semi-nmf": "semi-NMF"}


def similarity_of(
    stored: StoredBundle, channels: int, attributor: Attributor | None
) -> Similarity | None:
    """Of the stored CAVs before any is dropped or merged, else of the vectors that explain."""
    manifest = stored.manifest
    every_concept = [*manifest.concepts, *manifest.dropped]
    unmerged = [concept for concept in every_concept if len(concept.components) == 1]
    if unmerged and (cavs := stored.cavs(channels)) is not None:
        return _component_cosines("CAVs", unmerged, cavs)
    if isinstance(attributor, VisualTcav):
        return _cosines("CAVs", manifest.concepts, attributor.cavs.cpu().numpy())
    directions = stored.directions(channels)
    if directions is None or not unmerged:
        return None
    kind = DICTIONARY_TITLES.get(stored.dictionary, stored.dictionary)
    return _component_cosines(f"{kind} directions", unmerged, directions)


def _component_cosines(kind: str, concepts: Sequence[Concept], rows: Vectors) -> Similarity:
    ordered = sorted(concepts, key=lambda concept: concept.components)
    return _cosines(kind, ordered, rows[components_of(ordered, len(rows))])


def _cosines(kind: str, concepts: Sequence[Concept], vectors: Vectors) -> Similarity:
    units = unit_rows(vectors).astype(np.float64)
    names = [concept.name for concept in concepts]
    return Similarity(kind, names, (units @ units.T).round(4).tolist())
