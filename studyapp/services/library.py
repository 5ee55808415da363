"""The imported concepts: choosing among them, leaving some out, and loading them as material."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from studyapp.errors import StudyError
from studyapp.game.material import UNSTATED, Choice, Material, Tile, Topic, equalise
from studyapp.models import Concept, ConceptSet, Patch
from studyapp.services.curation import carry_over


def class_key(name: str) -> str:
    """Equal for `english_springer` and `English Springer`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name.casefold()))) or name


def latest(concept_sets: Iterable[ConceptSet]) -> list[ConceptSet]:
    """The last import of each method, model, layer and class."""
    ordered = sorted(concept_sets, key=lambda one: (one.imported_at, one.pk))
    return sorted({str(one): one for one in ordered}.values(), key=str)


def choose_concept_sets(
    classes: Sequence[str] = (), models: Sequence[str] = ()
) -> list[ConceptSet]:
    """The latest of these classes and models. Samples only if that is all."""
    found = list(ConceptSet.objects.all())
    if not found:
        raise StudyError("There are no concepts yet. Import some first.")
    for kind, field, names in (("model", "model", models), ("class", "class_name", classes)):
        known = {class_key(getattr(one, field)): getattr(one, field) for one in found}
        if unknown := [name for name in names if class_key(name) not in known]:
            raise StudyError(
                f"No {kind} {unknown[0]!r} is imported, only: {', '.join(sorted(known.values()))}."
            )
        wanted = {class_key(name) for name in names or known} | {UNSTATED}
        found = [one for one in found if class_key(getattr(one, field)) in wanted]
    return latest([one for one in found if not one.is_sample] or found)


def current_namesake(concept_set: ConceptSet, among_others: bool = False) -> ConceptSet | None:
    """The set that new studies use for its method, model, layer and class."""
    namesakes = ConceptSet.objects.filter(
        method=concept_set.method,
        model=concept_set.model,
        layer=concept_set.layer,
        class_name=concept_set.class_name,
    )
    if among_others:
        namesakes = namesakes.exclude(pk=concept_set.pk)
    return namesakes.order_by("imported_at", "pk").last()


@transaction.atomic
def make_current(concept_set: ConceptSet) -> list[str]:
    """Have new studies use it. Returns what the researcher must know of the set it replaces."""
    replaced = current_namesake(concept_set)
    if replaced is None or replaced == concept_set:
        return []
    concept_set.imported_at = timezone.now()
    concept_set.save(update_fields=["imported_at"])
    return notes_on_replacing(replaced, concept_set)


def notes_on_replacing(replaced: ConceptSet, successor: ConceptSet) -> list[str]:
    """Also carries over which concepts were left out."""
    note = (
        f"{successor} replaces the set imported on {replaced.imported_at:%d %b %Y at %H:%M} UTC, "
        "for new studies. To compare the two instead, give their methods different names."
    )
    return [note, *carry_over(replaced, successor)]


@transaction.atomic
def remove_import(concept_set: ConceptSet) -> None:
    if concept_set.studies.exists():
        raise StudyError("A study uses these concepts, so they stay.")
    concept_set.delete()


def concepts_by_label(concept_sets: Iterable[ConceptSet]) -> dict[str, Concept]:
    found = Concept.objects.filter(concept_set__in=concept_sets).select_related("concept_set")
    return {str(concept): concept for concept in found.order_by("pk")}


def tiles_by_concept(concept_sets: Iterable[ConceptSet], square: bool) -> dict[int, list[Tile]]:
    """Best first."""
    patches = Patch.objects.filter(concept__concept_set__in=concept_sets).order_by("rank")
    columns = ("concept", "square_tile" if square else "tile", "photo", "rank", "shape")
    tiles = defaultdict(list)
    for concept_id, file, photo, rank, shape in patches.values_list(*columns):
        tiles[concept_id].append(Tile(file, photo, rank, 0.0 if square else shape))
    return tiles


def load_material(
    methods: Sequence[str], concept_sets: Sequence[ConceptSet], square: bool
) -> tuple[Material, dict[str, Concept]]:
    """The material, and its concepts by label."""
    wanted = [one for one in concept_sets if one.method in methods]
    _check_same_networks(wanted)
    concepts, tiles = concepts_by_label(wanted), tiles_by_concept(wanted, square)
    choices = defaultdict(list)
    for label, concept in concepts.items():
        if not concept.is_left_out:
            choices[concept.concept_set.pk].append(Choice(label, tuple(tiles[concept.pk])))
    available: dict[str, dict[Topic, list[Choice]]] = {method: {} for method in methods}
    notes = []
    # Where plain folders go by the name of a method that has a bundle, the bundle stands.
    for one in sorted(
        wanted, key=lambda one: (one.model != UNSTATED, one.imported_at), reverse=True
    ):
        for topic in _topics_of(one, wanted):
            if topic in available[one.method]:
                notes.append(f"Left out {one}: there are other {one.method} concepts for {topic}.")
            available[one.method].setdefault(topic, choices[one.pk])
    material = equalise(available)
    return replace(material, left_out=notes + material.left_out), concepts


def _topics_of(own: ConceptSet, concept_sets: Sequence[ConceptSet]) -> list[Topic]:
    """Plain folders name no network, so they join every other method's topics of their class."""
    if own.model != UNSTATED:
        return [own.topic]
    key = class_key(own.class_name)
    topics = sorted({one.topic for one in concept_sets if class_key(one.class_name) == key})
    return [topic for topic in topics if topic.model != UNSTATED] or topics[:1]


def _check_same_networks(concept_sets: Sequence[ConceptSet]) -> None:
    """Two networks can go by one name, and methods must be compared on the same."""
    first_of: dict[Topic, ConceptSet] = {}
    for one in concept_sets:
        if weights := one.provenance["run"].get("weights_sha256"):
            first = first_of.setdefault(one.topic, one)
            if first.provenance["run"]["weights_sha256"] != weights:
                raise StudyError(
                    f"{first} and {one} come from different weights. Extract both with the same."
                )
