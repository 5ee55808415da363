"""Drawing the machine player's questions from one bundle, each independently of the others."""

from dataclasses import dataclass

import numpy as np

from extraction.bundle import Manifest, Patch
from extraction.errors import ExtractionError
from extraction.shared.matching import GROUP_SIZE, GROUPS, PATCH_RANKS

ATTEMPTS_PER_QUESTION = 20


@dataclass(frozen=True)
class Question:
    concept: int  # the right one
    example: Patch
    groups: list[list[Patch]]  # the right one first


def draw_questions(manifest: Manifest, count: int, rng: np.random.Generator) -> list[Question]:
    """No photo comes twice in a question, and each concept is the right one equally often."""
    concepts = [concept.patches[:PATCH_RANKS] for concept in manifest.concepts]
    if len(concepts) < GROUPS:
        raise ExtractionError(f"A question needs {GROUPS} concepts, and there are {len(concepts)}.")
    questions = []
    for number in range(count):
        right = number % len(concepts)
        others = np.delete(np.arange(len(concepts)), right)
        for _ in range(ATTEMPTS_PER_QUESTION):
            wrong = rng.choice(others, GROUPS - 1, replace=False)
            if groups := _fill([concepts[index] for index in (right, *wrong)], manifest, rng):
                questions.append(Question(right, groups[0].pop(0), groups))
                break
    if not questions:
        raise ExtractionError("The concepts come from too few different photos to fill a question.")
    return questions


def _fill(
    concepts: list[list[Patch]], manifest: Manifest, rng: np.random.Generator
) -> list[list[Patch]] | None:
    """Random patches of each concept in turn; None if one runs out of unused photos."""
    used_photos = set()
    groups: list[list[Patch]] = []
    for patches in concepts:
        size = GROUP_SIZE if groups else GROUP_SIZE + 1  # the right concept gives the example too
        group: list[Patch] = []
        for index in rng.permutation(len(patches)).tolist():
            photo = manifest.photo_of(patches[index])
            if photo not in used_photos:
                used_photos.add(photo)
                group.append(patches[index])
            if len(group) == size:
                break
        if len(group) < size:
            return None
        groups.append(group)
    return groups
