"""Drawing the matching game's questions.

An example appears nowhere else in any game that holds it. A group's tiles are those used farthest
away on the ring, so a game repeats as few images as the material allows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random

from extraction.shared.matching import GROUP_SIZE
from studyapp.design.dealing import Rules
from studyapp.design.material import ConceptTiles, Material, Tile, Topic
from studyapp.design.pool import DrawnQuestion, Group, ShortageError

Preferences = dict[ConceptTiles, list[Tile]]  # the tiles that each concept may show, best first
Assignment = dict[str, tuple[ConceptTiles, Tile]]  # photo -> the concept and tile that show it


def draw_questions(material: Material, rules: Rules) -> list[DrawnQuestion]:
    rng = Random(rules.seed)
    topics = rng.sample(list(material.patch_ranks), len(material.patch_ranks))
    examples, groups = ExamplePicker(material, rules, rng), GroupFiller(rules, rng)
    drawn = []
    for places in (rules.common_places, rules.pool_places):
        # All examples come first, so that each group can avoid those of later questions too.
        planned = []
        for method, slot in places:
            topic = topics[slot % len(topics)]
            right, example = examples.reserve(method, topic, slot)
            planned.append((method, slot, topic, right, example))
        for method, slot, topic, right, example in planned:
            concepts, barred = material.by_method[method][topic], examples.near(slot, rules.run)
            filled = groups.fill(slot, example, right, concepts, barred)
            if filled is None:
                raise ShortageError(method, topic)
            drawn.append(DrawnQuestion(method, slot, topic, [example], filled))
        examples.met_by_all = {tile.file for question in drawn for tile in question.tiles}
    return drawn


class ExamplePicker:
    """Sets example tiles aside, taking a topic's concepts in turn as the right one."""

    def __init__(self, material: Material, rules: Rules, rng: Random) -> None:
        self.met_by_all: set[str] = set()  # the files of the practice and the attention checks
        self._rules, self._rng = rules, rng
        self._common_examples: set[str] = set()
        self._examples_at: list[list[str]] = [[] for _ in range(rules.ring)]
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
        """The examples less than `reach` slots away, and those that everyone meets."""
        files = set(self._common_examples)
        if slot >= 0:
            for other in range(slot - reach + 1, slot + reach):
                files.update(self._examples_at[other % self._rules.ring])
        return files

    def reserve(self, method: str, topic: Topic, slot: int) -> tuple[ConceptTiles, Tile]:
        # A question's groups must avoid the examples up to a run away on either side. So this
        # example and any other within two runs may both be missing from one group.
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
                if self._can_spare(tile, barred):
                    self._take(tile, slot)
                    return concept, tile
        raise ShortageError(method, topic)

    def _take(self, tile: Tile, slot: int) -> None:
        self._uses[tile.file] += 1
        if slot < 0:
            self._common_examples.add(tile.file)
        else:
            self._examples_at[slot].append(tile.file)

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

    def __init__(self, rules: Rules, rng: Random) -> None:
        self._rules, self._rng = rules, rng
        self._slots_of: defaultdict[str, list[int]] = defaultdict(list)  # by file
        self._pairings: Counter[tuple[ConceptTiles, ConceptTiles]] = Counter()

    def fill(
        self,
        slot: int,
        example: Tile,
        right: ConceptTiles,
        concepts: Sequence[ConceptTiles],
        barred: set[str],
    ) -> list[Group] | None:
        for wrong in self._distractors(right, concepts):
            if groups := self._pick_tiles(slot, example, (right, *wrong), barred):
                self._pairings.update((right, other) for other in wrong)
                self._note_uses(slot, groups)
                return groups
        return None

    def _distractors(
        self, right: ConceptTiles, concepts: Sequence[ConceptTiles]
    ) -> Iterator[tuple[ConceptTiles, ...]]:
        """Choices of other concepts, those least often set against `right` first."""
        others = [concept for concept in concepts if concept is not right]
        others.sort(key=lambda other: (self._pairings[right, other], self._rng.random()))
        return combinations(others, self._rules.positions - 1)

    def _pick_tiles(
        self, slot: int, example: Tile, shown: Sequence[ConceptTiles], barred: set[str]
    ) -> list[Group] | None:
        # Two photos can yield one and the same tile, such as a blank sky: it counts once.
        photo_of = {tile.file: tile.photo for concept in shown for tile in concept.tiles}
        preferences: Preferences = {}
        for concept in shown:
            allowed = [
                tile
                for tile in concept.tiles
                if tile.file not in barred
                and tile.photo == photo_of[tile.file]
                and tile.photo != example.photo
            ]
            allowed.sort(key=lambda tile: self._repeats(tile, slot) + self._rng.random())
            preferences[concept] = allowed
        assignment: Assignment = {}
        for _ in range(GROUP_SIZE):
            for concept in shown:
                if not _augment(concept, preferences, assignment, visited=set()):
                    return None
        picks = self._rng.sample(list(assignment.values()), len(assignment))
        return [
            Group(concept.label, [tile for holder, tile in picks if holder is concept])
            for concept in shown
        ]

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
