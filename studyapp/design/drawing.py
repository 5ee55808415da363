"""What the tasks draw their questions with.

A tile that a question turns on, its example or its intruder, appears nowhere else in any game that
holds it. A group's tiles are those used farthest away on the ring, so a game repeats as few images
as the material allows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from extraction.shared.matching import GROUP_SIZE
from studyapp.design.dealing import Rules
from studyapp.design.material import ConceptTiles, Material, Tile, Topic
from studyapp.design.pool import DrawnQuestion, Group, ShortageError

Preferences = dict[ConceptTiles, list[Tile]]  # the tiles that each concept may show, best first
Assignment = dict[str, tuple[ConceptTiles, Tile]]  # photo -> the concept and tile that show it


@dataclass(frozen=True)
class Key:
    """The tile that a question turns on, with what the rest of the question can be made of."""

    method: str
    slot: int
    topic: Topic
    concept: ConceptTiles
    tile: Tile
    others: list[ConceptTiles]  # the other concepts of its bundle
    barred: set[str]  # the files that no group may show


def shuffled_topics(material: Material, rng: Random) -> list[Topic]:
    """Slots take them in turn."""
    return rng.sample(list(material.patch_ranks), len(material.patch_ranks))


def draw_around_keys(
    material: Material,
    rules: Rules,
    rng: Random,
    complete: Callable[[Key], DrawnQuestion | None],
    keys_are_unshared: bool = False,
) -> list[DrawnQuestion]:
    """With `keys_are_unshared`, a key is among the patches of no other concept of its bundle."""
    topics = shuffled_topics(material, rng)
    keys = KeyPicker(material, rules, rng, keys_are_unshared)
    drawn = []
    for places in (rules.common_places, rules.pool_places):
        # All keys come first, so that each group can avoid those of later questions too.
        planned = []
        for method, slot in places:
            topic = topics[slot % len(topics)]
            planned.append((method, slot, topic, *keys.reserve(method, topic, slot)))
        for method, slot, topic, concept, tile in planned:
            others = [other for other in material.by_method[method][topic] if other is not concept]
            barred = keys.near(slot, rules.run)
            question = complete(Key(method, slot, topic, concept, tile, others, barred))
            if question is None:
                raise ShortageError(method, topic)
            drawn.append(question)
        keys.met_by_all = {tile.file for question in drawn for tile in question.tiles}
    return drawn


class KeyPicker:
    """Sets key tiles aside, from each of a topic's concepts in turn."""

    def __init__(self, material: Material, rules: Rules, rng: Random, unshared: bool) -> None:
        self._unshared = unshared
        self.met_by_all: set[str] = set()  # the files of the practice and the attention checks
        self._rules, self._rng = rules, rng
        self._common_keys: set[str] = set()
        self._keys_at: list[list[str]] = [[] for _ in range(rules.ring)]
        self._uses: Counter[str] = Counter()
        self._queues: dict[tuple[str, Topic], list[ConceptTiles]] = {}
        self._concepts_with: defaultdict[str, list[ConceptTiles]] = defaultdict(list)
        for method, by_topic in material.by_method.items():
            for topic, concepts in by_topic.items():
                self._queues[method, topic] = rng.sample(concepts, len(concepts))
                for concept in concepts:
                    for tile in concept.tiles:
                        self._concepts_with[tile.file].append(concept)

    def near(self, slot: int, reach: int) -> set[str]:
        """The keys less than `reach` slots away, and those that everyone meets."""
        files = set(self._common_keys)
        if slot >= 0:
            for other in range(slot - reach + 1, slot + reach):
                files.update(self._keys_at[other % self._rules.ring])
        return files

    def reserve(self, method: str, topic: Topic, slot: int) -> tuple[ConceptTiles, Tile]:
        # A question's groups must avoid the keys up to a run away on either side. So this
        # key and any other within two runs may both be missing from one group.
        barred = self.near(slot, 2 * self._rules.run)
        queue = self._queues[method, topic]
        for _ in range(len(queue)):
            concept = queue.pop(0)
            queue.append(concept)
            free = [
                tile
                for tile in concept.tiles
                if tile.file not in barred and tile.file not in self.met_by_all
            ]
            # The least used first, and at random among those.
            free.sort(key=lambda tile: self._uses[tile.file] + self._rng.random())
            for tile in free:
                owners = {owner for owner in self._concepts_with[tile.file] if owner in queue}
                if not (self._unshared and len(owners) > 1) and self._can_spare(tile, barred):
                    self._take(tile, slot)
                    return concept, tile
        raise ShortageError(method, topic)

    def _take(self, tile: Tile, slot: int) -> None:
        self._uses[tile.file] += 1
        if slot < 0:
            self._common_keys.add(tile.file)
        else:
            self._keys_at[slot].append(tile.file)

    def _can_spare(self, tile: Tile, barred: set[str]) -> bool:
        """Whether each concept that has the tile keeps half its tiles, and a group's worth."""
        for concept in self._concepts_with[tile.file]:
            rest = [
                other
                for other in concept.tiles
                if other.file != tile.file and other.file not in barred
            ]
            photos = {other.photo for other in rest} - {tile.photo}
            if 2 * len(rest) < len(concept.tiles) or len(photos) < GROUP_SIZE:
                return False
        return True


class GroupFiller:
    """Fills the groups of slot after slot."""

    def __init__(self, rules: Rules, rng: Random, size: int = GROUP_SIZE) -> None:
        self._rules, self._rng, self._size = rules, rng, size
        self._slots_of: defaultdict[str, list[int]] = defaultdict(list)  # by file

    def fill(self, slot: int, shown: Sequence[ConceptTiles], key: Key | None) -> list[Group] | None:
        """A group of each concept, all from different photos; None if there are too few."""
        barred, keys_photo = (key.barred, key.tile.photo) if key else (set(), None)
        # Two photos can yield one and the same tile, such as a blank sky: it counts once.
        photo_of = {tile.file: tile.photo for concept in shown for tile in concept.tiles}
        preferences: Preferences = {}
        for concept in shown:
            allowed = [
                tile
                for tile in concept.tiles
                if tile.file not in barred
                and tile.photo == photo_of[tile.file]
                and tile.photo != keys_photo
            ]
            allowed.sort(key=lambda tile: self._repeats(tile, slot) + self._rng.random())
            preferences[concept] = allowed
        assignment: Assignment = {}
        for _ in range(self._size):
            for concept in shown:
                if not _augment(concept, preferences, assignment, visited=set()):
                    return None
        picks = self._rng.sample(list(assignment.values()), len(assignment))
        groups = [
            Group(concept.label, [tile for holder, tile in picks if holder is concept])
            for concept in shown
        ]
        self._note_uses(slot, groups)
        return groups

    def _note_uses(self, slot: int, groups: list[Group]) -> None:
        """Earlier uses matter again only if they are near this slot, or where the ring closes."""
        run = self._rules.run
        for group in groups:
            for tile in group.tiles:
                earlier = self._slots_of[tile.file]
                kept = [other for other in earlier if other < run or slot - other < run]
                self._slots_of[tile.file] = [*kept, slot]

    def _repeats(self, tile: Tile, slot: int) -> int:
        """How many runs through `slot` would meet the tile elsewhere, summed over its uses."""
        total = 0
        for other in self._slots_of.get(tile.file, ()):
            run = self._rules.run
            if other < 0:
                total += run
            else:
                gap = slot - other
                total += max(run - gap, 0) + max(run - (self._rules.ring - gap), 0)
        return total


def _augment(
    concept: ConceptTiles, preferences: Preferences, assignment: Assignment, visited: set[str]
) -> bool:
    """Give `concept` one more photo: a free one, or one whose holder can take another instead.

    This is the augmenting path of Kuhn's algorithm for bipartite matching, of concepts to photos.
    """
    for tile in preferences[concept]:
        if tile.photo not in assignment:
            assignment[tile.photo] = concept, tile
            return True
    for tile in preferences[concept]:
        holder, _ = assignment[tile.photo]
        if holder is not concept and tile.photo not in visited:
            visited.add(tile.photo)
            if _augment(holder, preferences, assignment, visited):
                assignment[tile.photo] = concept, tile
                return True
    return False
