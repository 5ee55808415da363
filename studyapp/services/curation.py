"""Leaving concepts out by hand. Each needs a reason, which every study on them reports."""

from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction

from studyapp.errors import StudyError
from studyapp.models import Concept, ConceptSet, Curation, Patch


@transaction.atomic
def curate(concept: Concept, leave_out: bool, reason: str, by: str) -> None:
    """For studies drawn from now on. Published ones keep their questions."""
    if not reason.strip():
        raise StudyError("Give a reason: it is reported with every study on these concepts.")
    Concept.objects.filter(pk=concept.pk).update(is_left_out=leave_out)
    last = concept.curations.order_by("pk").last()
    is_sent_again = last is not None and (last.is_left_out, last.reason) == (leave_out, reason)
    if not is_sent_again:
        Curation.objects.create(concept=concept, is_left_out=leave_out, reason=reason, by=by)


def reasons_for_leaving_out(concepts: Iterable[Concept]) -> dict[str, str]:
    """A sentence for each of these that is left out, by its label."""
    left_out = [concept for concept in concepts if concept.is_left_out]
    curations = _curations_in_force(left_out)
    sentences = {}
    for concept in left_out:
        reasons = "; ".join(curation.reason.rstrip(".") for curation in curations[concept.pk])
        sentences[str(concept)] = f"{concept} was left out: {reasons}."
    return sentences


def carry_over(replaced: ConceptSet, successor: ConceptSet) -> list[str]:
    """Leave out of `successor` what shows mostly the same pictures as a concept left out before.

    Returns a note on each concept that was left out, whether or not it was found again.
    """
    left_out = list(replaced.concepts.filter(is_left_out=True).order_by("pk"))
    if not left_out:
        return []
    curations = _curations_in_force(left_out)
    old_tiles, new_tiles = _tiles_by_concept(replaced), _tiles_by_concept(successor)
    candidates = list(successor.concepts.order_by("pk"))
    notes = []
    for concept in left_out:
        tiles = old_tiles[concept.pk]
        match = max(candidates, key=lambda candidate: len(tiles & new_tiles[candidate.pk]))
        if 2 * len(tiles & new_tiles[match.pk]) <= len(tiles):
            notes.append(
                f"{concept.name} was left out of the replaced set, and no concept of {successor} "
                "has the same pictures, so none is left out for it. Look at the new concepts."
            )
            continue
        if not match.is_left_out:
            for curation in curations[concept.pk]:
                curate(match, True, curation.reason, curation.by)
        notes.append(f"{match} stays left out, as {concept.name} was in the replaced set.")
    return notes


def _curations_in_force(concepts: list[Concept]) -> dict[int, list[Curation]]:
    """Of each concept, the entries since it was last restored."""
    in_force: defaultdict[int, list[Curation]] = defaultdict(list)
    for curation in Curation.objects.filter(concept__in=concepts).order_by("pk"):
        if curation.is_left_out:
            in_force[curation.concept_id].append(curation)
        else:
            in_force[curation.concept_id].clear()
    return in_force


def _tiles_by_concept(concept_set: ConceptSet) -> dict[int, set[str]]:
    tiles = defaultdict(set)
    patches = Patch.objects.filter(concept__concept_set=concept_set)
    for concept_id, tile in patches.values_list("concept", "tile"):
        tiles[concept_id].add(tile)
    return tiles
