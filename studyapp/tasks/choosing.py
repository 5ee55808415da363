"""What the tasks share in which players tick the right one of several groups."""

from random import Random

from studyapp.design.checks import Check, Evidence, judge
from studyapp.design.dealing import Kind
from studyapp.tasks.interface import Sent, Task

SHARE_OF_HEDGES = 0.1  # among simulated answers, where two ticks are allowed


class Choosing(Task):
    """A response is the ticked positions in rising order, such as "13". They share the point."""

    how_to_tick: str  # for a response that is none

    @property
    def worth_of_knowing(self) -> float:
        scoring = self.scoring
        return 1 - SHARE_OF_HEDGES * (1 - 1 / scoring.most_ticks) - 1 / scoring.groups

    def parse(self, sent: Sent) -> str:
        ticked, scoring = set(sent.get("group", ())), self.scoring
        if not (
            1 <= len(ticked) <= scoring.most_ticks and ticked <= set(map(str, scoring.positions))
        ):
            raise ValueError(self.how_to_tick)
        return "".join(sorted(ticked))

    def score(self, response: str, right_position: int, kind: str = Kind.SCORED) -> float | None:
        return 1 / len(response) if str(right_position) in response else 0.0

    def right_response(self, right_position: int) -> str:
        return str(right_position)

    def simulate(self, skill: float, right_position: int, concept: int, rng: Random) -> str:
        preferred = rng.sample(self.scoring.positions, self.scoring.groups)
        if rng.random() < skill:
            preferred.remove(right_position)
            preferred.insert(0, right_position)
        ticks = self.scoring.most_ticks if rng.random() < SHARE_OF_HEDGES else 1
        return "".join(map(str, sorted(preferred[:ticks])))

    def audit(self, evidence: Evidence) -> list[Check]:
        count, faults = self.scoring.concepts, []
        for question in evidence.questions:
            concepts = {group.concept for group in question.groups}
            bundles = {evidence.bundle_of[concept] for concept in concepts}
            if len(concepts) != count or len(bundles) != 1:
                faults.append(
                    f"A question on {question.concept} does not show {count} concepts of one "
                    "bundle."
                )
        kept = f"Each question shows {count} concepts of one class, model, layer and method."
        return [judge("Recognising the object", faults, kept)]

    def export_answer(self, response: str, right_position: int) -> tuple[object, ...]:
        return right_position, "+".join(response)
