"""A study's stored questions with what is known of their tiles, for the audit and the exports."""

from collections.abc import Iterable

import safetensors.numpy

from studyapp.design.material import Tile
from studyapp.design.pool import DrawnQuestion, Group
from studyapp.models import Concept, ConceptSet, Embeddings, Patch, Question, Study
from studyapp.services.library import tiles_by_concept
from studyapp.tasks.interface import Vectors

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

    def as_drawn(question: Question) -> DrawnQuestion:
        groups = [
            Group(group["concept"], tiles_of(group["concept"], group["tiles"]))
            for group in question.groups
        ]
        examples = tiles_of(groups[0].concept, question.examples)
        return DrawnQuestion(question.method, question.slot, question.topic, examples, groups)

    return {question.pk: as_drawn(question) for question in study.questions.order_by("pk")}


def embeddings_of(concept_sets: Iterable[ConceptSet], square: bool) -> Vectors:
    """They are of whole patches, also where a study shows their centres."""
    vectors = {}
    for embeddings in Embeddings.objects.filter(concept_set__in=concept_sets):
        for tile, vector in safetensors.numpy.load(bytes(embeddings.vectors)).items():
            vectors[tile] = vector.astype("float32")
    if not square:
        return vectors
    patches = Patch.objects.filter(concept__concept_set__in=concept_sets)
    return {
        square_tile: vectors[tile]
        for tile, square_tile in patches.values_list("tile", "square_tile")
        if tile in vectors
    }
