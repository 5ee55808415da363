"""Matching: which group shows the same concept as the example? The defaults are the ABC paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from random import Random

from extraction.shared.matching import GROUP_SIZE, GROUPS, expected_score, machine_score
from studyapp.design.checks import Check, Evidence, judge
from studyapp.design.dealing import Rules
from studyapp.design.material import Material, Needs
from studyapp.design.pool import DrawnQuestion
from studyapp.tasks.interface import Task, Vectors
from studyapp.tasks.matching.drawing import draw_questions
from studyapp.tasks.scoring import Scoring

MOST_TICKS = 2
SHARE_OF_HEDGES = 0.1  # among simulated answers


@dataclass(frozen=True)
class Matching(Task):
    """A response is the ticked positions in rising order, such as "13"."""

    name = "matching"
    field = "group"

    groups: int = GROUPS

    @property
    def needs(self) -> Needs:
        return Needs(concepts=self.groups, photos=GROUP_SIZE + 1)  # a group and the example

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(
            chance=Fraction(1, self.groups),  # with one tick or two
            scores=(0, 0.5, 1),
            groups=self.groups,
            most_ticks=MOST_TICKS,
            rule="1 for the right group alone, 0.5 for two groups with the right one, else 0",
        )

    def draw(self, material: Material, rules: Rules) -> list[DrawnQuestion]:
        return draw_questions(material, rules)

    def parse(self, sent: Sequence[str]) -> str:
        ticked = set(sent)
        if not (1 <= len(ticked) <= MOST_TICKS and ticked <= set(map(str, self.scoring.positions))):
            raise ValueError(
                f"Tick one of the groups 1 to {self.groups}, or two if you are unsure."
            )
        return "".join(sorted(ticked))

    def score(self, response: str, right_position: int) -> float | None:
        return 1 / len(response) if str(right_position) in response else 0.0

    def right_response(self, right_position: int) -> str:
        return str(right_position)

    def simulate(self, skill: float, right_position: int, rng: Random) -> str:
        preferred = rng.sample(self.scoring.positions, self.groups)
        if rng.random() < skill:
            preferred.remove(right_position)
            preferred.insert(0, right_position)
        ticks = MOST_TICKS if rng.random() < SHARE_OF_HEDGES else 1
        return "".join(map(str, sorted(preferred[:ticks])))

    def audit(self, evidence: Evidence) -> list[Check]:
        faults = []
        for question in evidence.questions:
            concepts = {group.concept for group in question.groups}
            bundles = {evidence.bundle_of[concept] for concept in concepts}
            if len(concepts) != self.groups or len(bundles) != 1:
                faults.append(
                    f"A question on {question.concept} does not show {self.groups} concepts of "
                    "one bundle."
                )
        kept = (
            f"Each question's groups are {self.groups} concepts of one class, model, layer and "
            "method."
        )
        return [judge("Recognising the object", faults, kept)]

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
        columns["example_image"] = (
            "The example's image: NAME stands for tiles/NAME.jpg in the data folder."
        )
        columns["concept_images"] = "The images of the right group."
        for number in wrong:
            columns[f"distractor_{number}_images"] = f"The images of wrong group {number}."
        return columns

    def export_question(self, question: DrawnQuestion) -> list[str]:
        [example] = question.examples
        wrong_concepts = [group.concept for group in question.groups[1:]]
        images = [" ".join(tile.file for tile in group.tiles) for group in question.groups]
        return [*wrong_concepts, example.file, *images]

    def export_response(self, response: str) -> str:
        return "+".join(response)
