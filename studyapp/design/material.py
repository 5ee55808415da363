"""The concepts that questions are drawn from, cut down so that every method gets the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from extraction.shared.matching import PATCH_RANKS
from studyapp.errors import StudyError

UNSTATED = "unstated"  # the model and layer of concepts from plain folders


class Tile(NamedTuple):
    file: str
    photo: str  # equal for identical files
    rank: int = 0
    shape: float = 0.0  # the logarithm of width over height


class Topic(NamedTuple):
    """What the conditions' questions of one slot have in common. What they differ in is empty."""

    model: str
    layer: str
    class_name: str
    method: str = ""

    def __str__(self) -> str:
        parts = [
            part for part in (self.method, self.model, self.layer) if part not in ("", UNSTATED)
        ]
        return f"{self.class_name} ({', '.join(parts)})" if parts else self.class_name


@dataclass(frozen=True, eq=False)
class ConceptTiles:
    label: str
    tiles: tuple[Tile, ...]  # best first


@dataclass(frozen=True)
class Needs:
    """The least material that one of a task's questions takes."""

    concepts: int  # of one topic and method
    photos: int  # different ones, of each concept


ByTopic = Mapping[Topic, Sequence[ConceptTiles]]
ByMethod = Mapping[str, Sequence[ConceptTiles]]


@dataclass(frozen=True)
class Material:
    by_method: Mapping[str, ByTopic]
    patch_ranks: Mapping[Topic, int]  # the topics that every method can fill
    left_out: list[str]


def equalise(available: Mapping[str, ByTopic], needs: Needs) -> Material:
    """Keep the topics that every method can fill, with equally many patches a concept."""
    by_method: dict[str, dict[Topic, Sequence[ConceptTiles]]] = {name: {} for name in available}
    patch_ranks = {}
    notes: list[str] = []
    for topic in sorted({topic for topics in available.values() for topic in topics}):
        offered = {method: topics.get(topic, ()) for method, topics in available.items()}
        usable = _usable(offered, None, needs, notes)
        ranks = _shared_ranks(usable, needs)
        notes += _note_on_cut(topic, usable, ranks)
        usable = _usable(usable, ranks, needs, notes)
        shortfalls = [
            f"{method} has {len(concepts)}"
            for method, concepts in usable.items()
            if len(concepts) < needs.concepts
        ]
        if shortfalls:
            notes.append(
                f"Left out {topic}: a question needs {needs.concepts} concepts, "
                f"and {', '.join(shortfalls)}."
            )
            continue
        patch_ranks[topic] = ranks
        for method, concepts in usable.items():
            by_method[method][topic] = concepts
    if not patch_ranks:
        raise StudyError(
            f"No class has {needs.concepts} usable concepts in every condition, from bundles that "
            f"differ in nothing else. {' '.join(notes)}"
        )
    return Material(by_method, patch_ranks, notes)


def _shared_ranks(usable: ByMethod, needs: Needs) -> int:
    """The cut that keeps the most concepts, and of those the longest.

    As a rule that is the shortest concept's length. But a short cut can leave other concepts too
    few photos, and then it is better to lose the short one.
    """

    def merit(ranks: int) -> tuple[bool, int, int]:
        counts = [len(concepts) for concepts in _usable(usable, ranks, needs, []).values()]
        return min(counts) >= needs.concepts, sum(counts), ranks

    lengths = {len(concept.tiles) for concepts in usable.values() for concept in concepts}
    return max(lengths, key=merit, default=0)


def _note_on_cut(topic: Topic, usable: ByMethod, ranks: int) -> list[str]:
    concepts = [concept for of_method in usable.values() for concept in of_method]
    if all(len(concept.tiles) <= ranks for concept in concepts):
        return []
    shortest = next(concept.label for concept in concepts if len(concept.tiles) == ranks)
    return [f"Left out all but the best {ranks} patches in {topic}, as {shortest} has no more."]


def _usable(offered: ByMethod, ranks: int | None, needs: Needs, notes: list[str]) -> ByMethod:
    """The concepts that have `ranks` patches, if given, and enough photos among them."""
    usable: dict[str, list[ConceptTiles]] = {method: [] for method in offered}
    for method, concepts in offered.items():
        for concept in concepts:
            tiles = concept.tiles[: ranks or PATCH_RANKS]
            photo_of_file = {tile.file: tile.photo for tile in tiles}
            photos = len(set(photo_of_file.values()))
            if ranks and len(tiles) < ranks:
                notes.append(f"Left out {concept.label}: it has {len(tiles)} patches, not {ranks}.")
            elif photos < needs.photos:
                notes.append(
                    f"Left out {concept.label}: its best {len(tiles)} patches show {photos} "
                    f"different photos, and a question needs {needs.photos}."
                )
            else:
                usable[method].append(replace(concept, tiles=tiles))
    return usable
