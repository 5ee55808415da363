"""The size of a question of the matching game, and how a machine answers one."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

GROUPS = 3
GROUP_SIZE = 5
PATCH_RANKS = 50  # a game shows only this many of a concept's best patches
TIE = 1e-6  # similarities this close differ only by rounding


def expected_score(similarities: Sequence[float]) -> float:
    """The chance that the most similar group is the first, the right one. A tie is a guess."""
    highest = max(similarities)
    is_best = [similarity >= highest - TIE for similarity in similarities]
    return 1 / sum(is_best) if is_best[0] else 0.0


def machine_score(
    example: NDArray[np.float32], groups: Iterable[Iterable[NDArray[np.float32]]]
) -> float:
    """The expected score of picking the group with the highest mean cosine to the example.

    All are unit vectors. The groups are of one size, and the right one comes first.
    """
    return expected_score([sum(float(example @ patch) for patch in group) for group in groups])
