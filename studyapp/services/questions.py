"""A study's stored questions with what is known of their tiles, for the audit and the exports."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from extraction.shared.colours import colour_vector
from studyapp.design.conditions import Origin
from studyapp.design.material import Tile
from studyapp.design.pool import DrawnQuestion, Group
from studyapp.models import Concept, ConceptSet, Embeddings, Patch, Question, Study
from studyapp.services.library import tiles_by_concept
from studyapp.tasks.interface import Vectors
from studyapp.tiles import patch_in

BELOW_EVERY_RANK = 2**31


def stored_questions(study: Study, concepts: dict[str, Concept]) -> dict[int, DrawnQuestion]:
    """By primary key. `concepts` are those of its bundles, by label."""
    concept_sets = {concept.concept_set for concept in concepts.values()}
    tiles = tiles_by_concept(concept_sets, study.square_crops)
    # Reversed, so that of two identical files in a concept the better ranked stands for both.
    known = {
        label: {tile.file: tile for tile in reversed(tiles[concept.pk])}
        for label, concept in concepts.items()
    }

    def tiles_of(concept: str, files: list[str]) -> list[Tile]:
        # A tile that is not its concept's gets a rank that breaks the audit's rule.
        return [known[concept].get(file) or Tile(file, file, BELOW_EVERY_RANK) for file in files]

    condition_of = {condition.name: condition for condition in study.conditions}
    subject = study.task.subject

    def as_drawn(question: Question) -> DrawnQuestion:
        groups = [
            Group(group["concept"], tiles_of(group["concept"], group["tiles"]))
            for group in question.groups
        ]
        examples = tiles_of(groups[0].concept, question.examples)
        method = concepts[groups[subject].concept].concept_set.method
        origin = Origin(method, question.model, question.layer)
        topic = condition_of[question.method].topic_of(origin, question.class_name)
        return DrawnQuestion(question.method, question.slot, topic, examples, groups, subject)

    return {question.pk: as_drawn(question) for question in study.questions.order_by("pk")}


def embeddings_of(concept_sets: Iterable[ConceptSet], square: bool) -> Vectors:
    """They are of whole patches, also where a study shows their centres."""
    vectors = {}
    for embeddings in Embeddings.objects.filter(concept_set__in=concept_sets):
        for tile, vector in safetensors.numpy.load(bytes(embeddings.vectors)).items():
            vectors[tile] = vector.astype("float32", copy=False)
    if not square:
        return vectors
    patches = Patch.objects.filter(concept__concept_set__in=concept_sets)
    return {
        square_tile: vectors[tile]
        for tile, square_tile in patches.values_list("tile", "square_tile")
        if tile in vectors
    }


def colours_of(tiles: Iterable[Tile]) -> Vectors:
    """What the colour-only player sees of tiles that are intact."""
    return {tile.file: _colours(tile.file, tile.shape) for tile in tiles}


@lru_cache(maxsize=2**15)  # a name stands for one content, and publishing audits once more
def _colours(file: str, shape: float) -> NDArray[np.float32]:
    return np.array(colour_vector(patch_in(file, shape)), np.float32)
