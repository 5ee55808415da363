"""What the analysis needs to know about how a task is scored."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Scoring:
    chance: Fraction  # the mean score of guessing
    scores: tuple[float, ...]  # those that one answer can earn
    groups: int  # that a question offers
    most_ticks: int
    rule: str  # what an answer earns, in words

    @property
    def chance_percent(self) -> float:
        return float(100 * self.chance)

    @property
    def positions(self) -> range:
        """Of the groups, as players see them."""
        return range(1, self.groups + 1)

    @property
    def group_columns(self) -> list[str]:
        """Those of the answers' table that name the concept shown at each position."""
        return [f"group_{position}" for position in self.positions]

    def is_below_chance(self, points: float, answers: int) -> bool:
        # Without a division, so that rounding never excludes a player who is exactly at chance.
        return points * self.chance.denominator < answers * self.chance.numerator
