"""Simulated players, for rehearsals. They see no images and know nothing of methods."""

from dataclasses import dataclass
from random import Random

SHARE_OF_GUESSERS = 0.03


@dataclass(frozen=True)
class SimulatedPlayer:
    is_expert: bool
    skill: float  # the chance of knowing an answer: the same for every question

    @classmethod
    def draw(cls, rng: Random) -> "SimulatedPlayer":
        skill = 0.0 if rng.random() < SHARE_OF_GUESSERS else rng.betavariate(6, 3)
        return cls(is_expert=rng.random() < 0.5, skill=skill)

    def response_ms(self, rng: Random) -> int:
        return round(rng.lognormvariate(8.5, 0.5))
