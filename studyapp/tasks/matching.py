"""Matching: which group shows the same concept as the example? The defaults are the ABC paper's."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice
from random import Random

from extraction.shared.matching import GROUP_SIZE, GROUPS, expected_score, machine_score
from studyapp.design.dealing import Rules
from studyapp.design.drawing import GroupFiller, Key, draw_around_keys
from studyapp.design.material import ConceptTiles, Material, Needs
from studyapp.design.pool import DrawnQuestion
from studyapp.tasks.choosing import Choosing
from studyapp.tasks.interface import TILE_NAMES, Layout, Vectors, file_names
from studyapp.tasks.scoring import Scoring

MOST_TRIES = 200  # of sets of wrong groups for one question; four of 25 concepts make 12,650


@dataclass(frozen=True)
class Matching(Choosing):
    name = "matching"
    title = "Which pictures belong together?"
    activity = "choose the ones that belong together"
    layout = Layout(examples=1, group_size=GROUP_SIZE)
    key_name = "example"
    how_to_tick = "Tick one of the groups, or two if you are unsure."

    groups: int = GROUPS

    @property
    def label(self) -> str:
        return f"matching with {self.groups} groups"

    @property
    def needs(self) -> Needs:
        return Needs(concepts=self.groups, photos=GROUP_SIZE + 1)  # a group and the example

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(
            chance=Fraction(1, self.groups),  # with one tick or two
            scores=(0, 0.5, 1),
            groups=self.groups,
            concepts=self.groups,
            most_ticks=2,
            rule="1 for the right group alone, 0.5 for two groups with the right one, else 0",
            finding="matched {ahead}'s concepts better than {behind}'s",
        )

    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        rng = Random(rules.seed)
        filler = GroupFiller(rules, rng)
        pairings: Counter[tuple[ConceptTiles, ConceptTiles]] = Counter()

        def complete(key: Key) -> DrawnQuestion | None:
            """With the concepts that have least often stood against the right one."""
            right = key.concept
            others = sorted(key.others, key=lambda other: (pairings[right, other], rng.random()))
            for wrong in islice(combinations(others, self.groups - 1), MOST_TRIES):
                if groups := filler.fill(key.slot, (right, *wrong), key):
                    pairings.update((right, other) for other in wrong)
                    return DrawnQuestion(key.method, key.slot, key.topic, [key.tile], groups)
            return None

        return draw_around_keys(material, rules, rng, complete)

    def shape_score(self, question: DrawnQuestion) -> float:
        """It picks the group whose aspect ratios lie nearest the example's."""
        [example] = question.examples
        distances = [
            sum(abs(tile.shape - example.shape) for tile in group.tiles)
            for group in question.groups
        ]
        return expected_score([-distance for distance in distances])

    def machine_score(self, question: DrawnQuestion, vectors: Vectors) -> float | None:
        if any(tile.file not in vectors for tile in question.tiles):
            return None
        [example] = question.examples
        groups = [[vectors[tile.file] for tile in group.tiles] for group in question.groups]
        return machine_score(vectors[example.file], groups)

    def question_columns(self) -> dict[str, str]:
        wrong = range(1, self.groups)
        columns = {
            f"distractor_{number}": f"The concept of wrong group {number}." for number in wrong
        }
        columns["example_image"] = f"The example's image: {TILE_NAMES}"
        columns["concept_images"] = "The images of the right group."
        for number in wrong:
            columns[f"distractor_{number}_images"] = f"The images of wrong group {number}."
        return columns

    def export_question(self, question: DrawnQuestion) -> list[str]:
        wrong_concepts = [group.concept for group in question.groups[1:]]
        images = [file_names(group.tiles) for group in question.groups]
        return [*wrong_concepts, file_names(question.examples), *images]

    def answer_columns(self) -> dict[str, str]:
        return {
            "right_group": f"The position of the right group, from 1 to {self.groups}.",
            "ticked": "The group or groups that the player ticked, such as 2 or 1+2.",
        }
