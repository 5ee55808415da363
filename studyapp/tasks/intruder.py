"""Intruder: five patches show one concept, and a sixth another of its class. Which is it?"""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from random import Random

from extraction.shared.matching import GROUP_SIZE, expected_score
from studyapp.design.dealing import Rules
from studyapp.design.drawing import GroupFiller, Key, draw_around_keys
from studyapp.design.material import ConceptTiles, Material, Needs, Tile
from studyapp.design.pool import DrawnQuestion, Group
from studyapp.tasks.choosing import Choosing
from studyapp.tasks.interface import TILE_NAMES, Layout, Vectors, file_names
from studyapp.tasks.scoring import Scoring

PICTURES = GROUP_SIZE + 1


class Intruder(Choosing):
    """Each picture is a group of its own, the intruder's first. The five's concept is tested."""

    name = "intruder"
    title = "Which picture is the odd one out?"
    activity = "choose the one that does not belong with the others"
    layout = Layout(examples=0, group_size=1)
    subject = 1
    key_name = "intruder"
    questions_a_minute = 6.0
    how_to_tick = f"Choose one of the pictures 1 to {PICTURES}."
    needs = Needs(concepts=2, photos=PICTURES)
    scoring = Scoring(
        chance=Fraction(1, PICTURES),
        scores=(0, 1),
        groups=PICTURES,
        concepts=2,
        most_ticks=1,
        rule="1 for the intruder, else 0",
        finding="found the intruder more often among {ahead}'s patches than among {behind}'s",
    )

    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        rng = Random(rules.seed)
        filler = GroupFiller(rules, rng)
        turns: Counter[ConceptTiles] = Counter()
        pairings: Counter[tuple[ConceptTiles, ConceptTiles]] = Counter()

        def complete(key: Key) -> DrawnQuestion | None:
            """With the concept that has been tested least, and least against this intruder's."""
            for concept in sorted(
                key.others,
                key=lambda other: (turns[other], pairings[key.concept, other], rng.random()),
            ):
                if groups := filler.fill(key.slot, [concept], key):
                    turns[concept] += key.slot >= 0
                    pairings[key.concept, concept] += 1
                    pictures = [Group(key.concept.label, [key.tile])]
                    pictures += [Group(concept.label, [tile]) for tile in groups[0].tiles]
                    return DrawnQuestion(
                        key.method, key.slot, key.topic, [], pictures, self.subject
                    )
            return None

        return draw_around_keys(material, rules, rng, complete, keys_are_unshared=True)

    def keys_of(self, question: DrawnQuestion) -> list[Tile]:
        return question.groups[0].tiles

    def shape_score(self, question: DrawnQuestion) -> float:
        return _odd_one_score(question, lambda first, second: abs(first.shape - second.shape))

    def machine_score(self, question: DrawnQuestion, vectors: Vectors) -> float | None:
        if any(tile.file not in vectors for tile in question.tiles):
            return None
        return _odd_one_score(
            question, lambda first, second: 1 - float(vectors[first.file] @ vectors[second.file])
        )

    def question_columns(self) -> dict[str, str]:
        return {
            "intruder": "The concept that the intruder comes from.",
            "intruder_image": f"The intruder's image: {TILE_NAMES}",
            "concept_images": "The other five images.",
        }

    def export_question(self, question: DrawnQuestion) -> list[str]:
        intruder, *others = question.tiles
        return [question.groups[0].concept, intruder.file, file_names(others)]

    def answer_columns(self) -> dict[str, str]:
        return {
            "right_group": f"The position of the intruder, from 1 to {PICTURES}.",
            "ticked": "The picture that the player chose.",
        }


def _odd_one_score(question: DrawnQuestion, distance: Callable[[Tile, Tile], float]) -> float:
    """The expected score of picking the picture that lies farthest from the other five."""
    tiles = question.tiles
    return expected_score(
        [sum(distance(tile, other) for other in tiles if other is not tile) for tile in tiles]
    )
