"""Simulated players, for rehearsals. They see no images, and favour a condition only if told to."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from studyapp.errors import StudyError

SHARE_OF_GUESSERS = 0.03
SKILL_SHAPE = (6, 3)  # of a beta distribution
MEAN_SKILL = SKILL_SHAPE[0] / sum(SKILL_SHAPE)


@dataclass(frozen=True)
class SimulatedPlayer:
    is_expert: bool
    skill: float  # the chance of knowing an answer

    @classmethod
    def draw(cls, rng: Random) -> SimulatedPlayer:
        skill = 0.0 if rng.random() < SHARE_OF_GUESSERS else rng.betavariate(*SKILL_SHAPE)
        return cls(is_expert=rng.random() < 0.5, skill=skill)

    @property
    def is_guesser(self) -> bool:
        return self.skill == 0

    def skill_at(self, mean_skill: float) -> float:
        """In a condition where players have this skill on average. It stays within 0 and 1."""
        if self.is_guesser or mean_skill == MEAN_SKILL:
            return self.skill
        if mean_skill < MEAN_SKILL:
            return self.skill * mean_skill / MEAN_SKILL
        return 1 - (1 - self.skill) * (1 - mean_skill) / (1 - MEAN_SKILL)

    def response_ms(self, rng: Random) -> int:
        return round(rng.lognormvariate(8.5, 0.5))


def mean_skills(effects: Mapping[str, float], worth_of_knowing: float) -> dict[str, float]:
    """From each condition's planted effect in points. All shift together where one would not fit.

    `worth_of_knowing` is what a known answer earns more than a guess, as a share.
    """
    widest = 100 * worth_of_knowing
    if not max(effects.values()) - min(effects.values()) <= widest:
        raise StudyError(
            f"In this task, planted effects can lie at most {int(widest)} points apart: the way "
            "from guessing to knowing every answer."
        )
    skills = {name: MEAN_SKILL + points / widest for name, points in effects.items()}
    shift = max(-min(skills.values()), 0) - max(max(skills.values()) - 1, 0)
    return {name: skill + shift for name, skill in skills.items()}
