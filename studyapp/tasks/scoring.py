"""What the analysis needs to know about how a task is scored."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Scoring:
    chance: Fraction | None  # the mean score of guessing; None where no answer is right
    scores: tuple[float, ...]  # those that one answer can earn
    groups: int  # that a question shows
    concepts: int  # that those groups come from
    most_ticks: int
    rule: str  # what an answer earns, in words
    finding: str  # completes "players", where {ahead} did better than {behind}
    measure: str = "Score"  # what tables call a mean of it
    score_column: str = "score"  # of the answers' table

    @property
    def chance_percent(self) -> float | None:
        return None if self.chance is None else float(100 * self.chance)

    @property
    def is_in_words(self) -> bool:
        """Whether players type rather than tick."""
        return self.most_ticks == 0

    @property
    def positions(self) -> range:
        """Of the groups, as players see them."""
        return range(1, self.groups + 1)

    @property
    def group_columns(self) -> list[str]:
        """Those of the answers' table that name the concept shown at each position."""
        return [] if self.is_in_words else [f"group_{position}" for position in self.positions]

    def is_below_chance(self, points: float, answers: int) -> bool:
        if self.chance is None:
            return False
        # Without a division, so that rounding never excludes a player who is exactly at chance.
        return points * self.chance.denominator < answers * self.chance.numerator
