"""Loading imported concepts as the material for a study's questions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from studyapp.design.material import UNSTATED, ConceptTiles, Material, Topic, equalise
from studyapp.errors import StudyError
from studyapp.models import Concept, ConceptSet, Study
from studyapp.services.library import class_key, concepts_by_label, tiles_by_concept


def load_material(
    study: Study, concept_sets: Sequence[ConceptSet]
) -> tuple[Material, dict[str, Concept]]:
    """The material, and its concepts by label."""
    wanted = [concept_set for concept_set in concept_sets if concept_set.method in study.methods]
    _check_same_networks(wanted)
    concepts, tiles = concepts_by_label(wanted), tiles_by_concept(wanted, study.square_crops)
    kept_of = defaultdict(list)
    for label, concept in concepts.items():
        if not concept.is_left_out:
            kept_of[concept.concept_set].append(ConceptTiles(label, tuple(tiles[concept.pk])))
    available: dict[str, dict[Topic, list[ConceptTiles]]] = {name: {} for name in study.methods}
    notes = []
    for concept_set in sorted(wanted, key=_precedence, reverse=True):
        method = concept_set.method
        for topic in _topics_of(concept_set, wanted):
            if topic in available[method]:
                notes.append(
                    f"Left out {concept_set}: there are other {method} concepts for {topic}."
                )
            else:
                available[method][topic] = kept_of[concept_set]
    material = equalise(available, study.task.needs)
    return replace(material, left_out=notes + material.left_out), concepts


def _precedence(concept_set: ConceptSet) -> tuple[bool, datetime]:
    """Where plain folders go by the name of a method that has a bundle, the bundle stands."""
    return concept_set.model != UNSTATED, concept_set.imported_at


def _topics_of(concept_set: ConceptSet, all_sets: Sequence[ConceptSet]) -> list[Topic]:
    """Plain folders name no network, so they join every other method's topics of their class."""
    if concept_set.model != UNSTATED:
        return [concept_set.topic]
    key = class_key(concept_set.class_name)
    topics = sorted({other.topic for other in all_sets if class_key(other.class_name) == key})
    return [topic for topic in topics if topic.model != UNSTATED] or topics[:1]


def _check_same_networks(concept_sets: Sequence[ConceptSet]) -> None:
    """Two networks can go by one name, and methods must be compared on the same."""
    first_of: dict[Topic, ConceptSet] = {}
    for concept_set in concept_sets:
        if concept_set.weights_checksum:
            first = first_of.setdefault(concept_set.topic, concept_set)
            if first.weights_checksum != concept_set.weights_checksum:
                raise StudyError(
                    f"{first} and {concept_set} come from different weights. "
                    "Extract both with the same."
                )
