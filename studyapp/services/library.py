"""The imported concepts: which are current, choosing among them, and their tiles."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from operator import attrgetter

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from studyapp.design.material import UNSTATED, Tile
from studyapp.errors import StudyError
from studyapp.models import Concept, ConceptSet, Patch
from studyapp.services.curation import carry_over

LONGEST_IMPORT = timedelta(hours=1)


def class_key(name: str) -> str:
    """Equal for `english_springer` and `English Springer`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", name.casefold()))) or name


def place_of(method: str, model: str, layer: str, class_name: str) -> tuple[str, ...]:
    """Equal for sets that replace each other. Plain folders may spell their class any way."""
    return method, model, layer, class_key(class_name) if model == UNSTATED else class_name


def _place(concept_set: ConceptSet) -> tuple[str, ...]:
    return place_of(
        concept_set.method, concept_set.model, concept_set.layer, concept_set.class_name
    )


def latest(concept_sets: Iterable[ConceptSet]) -> list[ConceptSet]:
    """The last import of each method, model, layer and class."""
    by_place = {}
    for concept_set in sorted(concept_sets, key=attrgetter("imported_at", "pk")):
        by_place[_place(concept_set)] = concept_set
    return sorted(by_place.values(), key=str)


def without_samples(concept_sets: Sequence[ConceptSet]) -> list[ConceptSet]:
    """Unless the demo's samples are all there is."""
    real = [concept_set for concept_set in concept_sets if not concept_set.is_sample]
    return real or list(concept_sets)


def choose_concept_sets(
    classes: Sequence[str] = (), models: Sequence[str] = (), layers: Sequence[str] = ()
) -> list[ConceptSet]:
    """The latest of these classes, models and layers, or of all."""
    library = list(ConceptSet.library.all())
    if not library:
        raise StudyError("There are no concepts yet. Import some first.")
    chosen = (
        _named(library, "model", attrgetter("model"), models)
        & _named(library, "class", attrgetter("class_name"), classes)
        & _named(library, "layer", attrgetter("layer"), layers, key_of=str.casefold)
    )
    if not chosen:
        raise StudyError("No concepts are imported for these classes at these models and layers.")
    return latest(without_samples(list(chosen)))


def _named(
    concept_sets: list[ConceptSet],
    kind: str,
    name_of: Callable[[ConceptSet], str],
    names: Sequence[str],
    key_of: Callable[[str], str] = class_key,
) -> set[ConceptSet]:
    """Plain folders name no model or layer, and so go with any."""
    if not names:
        return set(concept_sets)
    known = {key_of(name): name for name in map(name_of, concept_sets)}
    for name in names:
        if key_of(name) not in known:
            others = ", ".join(sorted(known.values()))
            raise StudyError(f"No {kind} {name!r} is imported, only: {others}.")
    wanted = {UNSTATED, *map(key_of, names)}
    return {concept_set for concept_set in concept_sets if key_of(name_of(concept_set)) in wanted}


def current_namesake(concept_set: ConceptSet) -> ConceptSet | None:
    """The set that new studies use for its method, model, layer and class."""
    namesakes = ConceptSet.library.filter(
        method=concept_set.method, model=concept_set.model, layer=concept_set.layer
    )
    spellings = [concept_set.class_name]
    if concept_set.model == UNSTATED:
        key, names = (
            class_key(concept_set.class_name),
            namesakes.values_list("class_name", flat=True),
        )
        spellings = [name for name in names if class_key(name) == key]
    return namesakes.filter(class_name__in=spellings).order_by("imported_at", "pk").last()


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
        "for new studies. To compare the two instead, extract each with a --name of its own."
    )
    return [note, *carry_over(replaced, successor)]


@transaction.atomic
def remove_import(concept_set: ConceptSet) -> None:
    if concept_set.studies.exists():
        raise StudyError("A study uses these concepts, so they stay.")
    concept_set.delete()


def delete_unused_excerpts(keys: Iterable[int]) -> None:
    """These, and any that a killed import has left. A recent one may yet get its study."""
    is_due = Q(pk__in=keys) | Q(imported_at__lt=timezone.now() - LONGEST_IMPORT)
    unused = ConceptSet.objects.filter(is_due, is_excerpt=True, studies=None)
    for key in unused.values_list("pk", flat=True):
        unused.filter(pk=key).delete()  # one at a time, so that players get their turn


def concepts_by_label(concept_sets: Iterable[ConceptSet]) -> dict[str, Concept]:
    set_of = {concept_set.pk: concept_set for concept_set in concept_sets}
    concepts = list(Concept.objects.filter(concept_set__in=set_of).order_by("pk"))
    for concept in concepts:
        concept.concept_set = set_of[concept.concept_set_id]
    return {str(concept): concept for concept in concepts}


def tiles_by_concept(concept_sets: Iterable[ConceptSet], square: bool) -> dict[int, list[Tile]]:
    """Best first."""
    patches = Patch.objects.filter(concept__concept_set__in=concept_sets).order_by("rank")
    columns = ("concept", "square_tile" if square else "tile", "photo", "rank", "shape")
    tiles = defaultdict(list)
    for concept_id, file, photo, rank, shape in patches.values_list(*columns):
        tiles[concept_id].append(Tile(file, photo, rank, 0.0 if square else shape))
    return tiles


def best_tiles(concept: Concept, square: bool, count: int) -> list[str]:
    tiles = concept.patches.order_by("rank").values_list(
        "square_tile" if square else "tile", flat=True
    )
    return list(tiles[:count])
