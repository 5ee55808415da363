"""The scores of the machine player and the colour-only player, on the same questions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from extraction.bundle import Bundle
from extraction.data.pictures import Example
from extraction.dictionaries.cosines import Vectors
from extraction.metrics.questions import Question
from extraction.metrics.results import ConceptResult
from extraction.shared.colours import colour_vector
from extraction.shared.matching import PATCH_RANKS, machine_score

UNIMPORTANT = 0.02  # of the bundle's importance
COLOUR_SIDE = 64  # a larger patch is reduced while it is decoded


@dataclass(frozen=True)
class Score:
    percent: float
    by_concept: dict[int, float]  # by the place of the right concept in the bundle


def play(questions: Sequence[Question], vectors: Mapping[str, Vectors]) -> Score:
    """`vectors` are what the player sees of each patch file."""
    scores = defaultdict(list)
    for question in questions:
        groups = [[vectors[patch.file] for patch in group] for group in question.groups]
        scores[question.concept].append(100 * machine_score(vectors[question.example.file], groups))
    by_concept = {concept: fmean(values) for concept, values in scores.items()}
    return Score(fmean(score for values in scores.values() for score in values), by_concept)


def shown_files(bundle: Bundle) -> list[str]:
    """The patch files that a game can show."""
    files = (patch.file for concept in bundle.concepts for patch in concept.patches[:PATCH_RANKS])
    return list(dict.fromkeys(files))


def colour_vectors(bundle: Bundle) -> dict[str, Vectors]:
    return {
        file: np.array(
            colour_vector(Example.from_bytes(bundle.files[file]).image(COLOUR_SIDE)), np.float32
        )
        for file in shown_files(bundle)
    }


def weighted_percent(concepts: Sequence[ConceptResult]) -> float | None:
    """The machine player's score, with each concept weighted by the size of its importance."""
    pairs = [
        (concept.machine_player_percent, abs(concept.importance.mean))
        for concept in concepts
        if concept.importance and concept.machine_player_percent is not None
    ]
    total = sum(weight for _, weight in pairs)
    return sum(score * weight for score, weight in pairs) / total if total else None


def unimportant_percent(concepts: Sequence[ConceptResult]) -> float | None:
    sizes = [abs(concept.importance.mean) for concept in concepts if concept.importance]
    return 100 * fmean(size < UNIMPORTANT * sum(sizes) for size in sizes) if sum(sizes) else None
