"""Signs of careless play. They call for a look, and never exclude anyone or affect pay."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

FEWEST_ANSWERS = 10
SPEEDING_MS = 1000  # too short to look at a question's pictures
SAME_RESPONSE = 0.9  # far above any position's share of the right answers
SPEEDING, ONE_POSITION = "speeding", "one position"


def flags_of(response_ms: Sequence[float], responses: Sequence[object]) -> list[str]:
    """From one player's scored answers."""
    flags: list[str] = []
    if len(responses) < FEWEST_ANSWERS:
        return flags
    if median(response_ms) < SPEEDING_MS:
        flags.append(SPEEDING)
    if max(Counter(responses).values()) >= SAME_RESPONSE * len(responses):
        flags.append(ONE_POSITION)
    return flags
