"""A bundle's dictionary and explainer, ready to use on an engine."""

from collections.abc import Callable

import torch

from extraction.attribution.interface import Attributor
from extraction.attribution.sobol import Sobol
from extraction.attribution.visual_tcav import MAX_EXAMPLES, Negatives, calibrate
from extraction.attribution.weights import Weights
from extraction.dictionaries.cosines import Vectors
from extraction.dictionaries.interface import Dictionary
from extraction.dictionaries.nmf import Nmf
from extraction.dictionaries.semi_nmf import SemiNmf
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.pipeline.stored.contents import StoredBundle, components_of
from extraction.shared.measures import MEASURES, SOBOL, VISUAL_TCAV

# Those that serve a bundle even where its method is not installed.
COMMON_DICTIONARIES: dict[str, type[Dictionary]] = {kind.name: kind for kind in (Nmf, SemiNmf)}


def open_dictionary(stored: StoredBundle, engine: Engine, directions: Vectors) -> Dictionary:
    """The kind that the bundle records, on these directions, (r, d)."""
    kinds = dict(COMMON_DICTIONARIES)
    if stored.method:
        kind = stored.method.dictionary(engine.cut)
        kinds[kind.name] = kind
    name = stored.dictionary
    if name not in kinds:
        raise ExtractionError(
            f"The bundle encodes with the dictionary {name!r}, and no installed method has that. "
            "Give the --method FILE.py:CLASS that `extract` had."
        )
    return kinds[name](torch.from_numpy(directions).to(engine.device).T)


def open_attributor(
    stored: StoredBundle,
    engine: Engine,
    head: Head,
    *,
    visual_tcav: bool,
    find_negatives: Callable[[], Negatives],
    seed: int,
) -> Attributor:
    """The bundle's own explainer, or on request Visual-TCAV, which alone needs negatives."""
    explainer = VISUAL_TCAV if visual_tcav else stored.explainer
    concepts = stored.bundle.concepts
    directions = stored.directions(engine.cut.channels)
    if explainer == VISUAL_TCAV or directions is None:
        examples = [stored.examples(concept, MAX_EXAMPLES) for concept in concepts]
        return calibrate(engine, head, examples, find_negatives())
    if explainer not in MEASURES:
        raise ExtractionError(
            f"The bundle's explainer is {explainer!r}, and not one of {', '.join(MEASURES)}. "
            "--visual-tcav explains any bundle."
        )
    dictionary = open_dictionary(stored, engine, directions)
    components = components_of(concepts, len(directions))
    if explainer == SOBOL:
        return Sobol(head, dictionary, components, seed)
    return Weights(head, dictionary, components)


def carried_negatives(stored: StoredBundle, engine: Engine) -> Negatives | None:
    """The sample of negatives in the bundle, if it has one."""
    mean, sample = stored.negative_mean(engine.cut.channels), stored.negatives()
    return Negatives(mean, sample) if sample and mean is not None else None
