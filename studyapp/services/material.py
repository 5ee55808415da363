"""Loading imported concepts as the material for a study's questions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from studyapp.design.conditions import Condition
from studyapp.design.material import UNSTATED, ConceptTiles, Material, Topic, equalise
from studyapp.errors import StudyError
from studyapp.models import Concept, ConceptSet, Study
from studyapp.services.library import class_key, concepts_by_label, tiles_by_concept


def load_material(
    study: Study, concept_sets: Sequence[ConceptSet]
) -> tuple[Material, dict[str, Concept]]:
    """The material, and its concepts by label."""
    conditions = study.conditions
    condition_of = {
        concept_set: condition
        for concept_set in concept_sets
        for condition in conditions
        if condition.takes(concept_set.origin)
    }
    wanted = sorted(condition_of, key=_precedence, reverse=True)
    _check_same_networks(list(condition_of))
    concepts, tiles = concepts_by_label(wanted), tiles_by_concept(wanted, study.square_crops)
    kept_of = defaultdict(list)
    for concept in concepts.values():
        if not concept.is_left_out:
            kept_of[concept.concept_set].append(concept)
    available: dict[str, dict[Topic, list[ConceptTiles]]] = {name: {} for name in study.methods}
    notes = []
    for concept_set in wanted:
        condition, kept = condition_of[concept_set], kept_of[concept_set]
        if study.top_concepts:
            kept = _most_important(concept_set, kept, study.top_concepts)
        for topic in _topics_of(concept_set, condition, wanted):
            if topic in available[condition.name]:
                notes.append(
                    f"Left out {concept_set}: there are other {condition.name} concepts "
                    f"for {topic}."
                )
            else:
                available[condition.name][topic] = [
                    ConceptTiles(str(concept), tuple(tiles[concept.pk])) for concept in kept
                ]
    material = equalise(available, study.task.needs)
    return replace(material, left_out=notes + material.left_out), concepts


def _most_important(concept_set: ConceptSet, concepts: list[Concept], count: int) -> list[Concept]:
    importances = concept_set.own_importances
    if not importances:
        raise StudyError(
            f"{concept_set} has no importances to choose its top concepts by. Run "
            "`python -m extraction evaluate` on the bundle, and import it again."
        )
    return sorted(concepts, key=lambda concept: -importances.get(concept.name, 0))[:count]


def _precedence(concept_set: ConceptSet) -> tuple[bool, datetime]:
    """Where plain folders go by the name of a method that has a bundle, the bundle stands."""
    return concept_set.model != UNSTATED, concept_set.imported_at


def _topics_of(
    concept_set: ConceptSet, condition: Condition, all_sets: Sequence[ConceptSet]
) -> list[Topic]:
    """Plain folders name no network, so they join every other method's topics of their class."""
    if concept_set.model != UNSTATED and not condition.model:
        return [condition.topic_of(concept_set.origin, concept_set.class_name)]
    key = class_key(concept_set.class_name)
    of_the_class = [other for other in all_sets if class_key(other.class_name) == key]
    if condition.model:  # two networks' classes meet however each spells them
        return [condition.topic_of(concept_set.origin, of_the_class[0].class_name)]
    topics = sorted({condition.topic_of(other.origin, other.class_name) for other in of_the_class})
    return [topic for topic in topics if topic.model != UNSTATED] or topics[:1]


def _check_same_networks(concept_sets: Sequence[ConceptSet]) -> None:
    """Two networks can go by one name, and methods or layers must be compared on the same."""
    first_of: dict[tuple[str, str], ConceptSet] = {}
    for concept_set in concept_sets:
        if concept_set.weights_checksum:
            first = first_of.setdefault((concept_set.model, concept_set.class_name), concept_set)
            if first.weights_checksum != concept_set.weights_checksum:
                raise StudyError(
                    f"{first} and {concept_set} come from different weights. "
                    "Extract both with the same."
                )
