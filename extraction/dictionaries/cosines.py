"""Cosines between vectors, one a row."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def unit_rows(vectors: Vectors) -> Vectors:
    units: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    return units


def coherence(vectors: Vectors) -> float:
    """The mean cosine over distinct pairs of rows."""
    units = unit_rows(vectors).astype(np.float64)
    # |Σu|² holds every ordered pair's cosine, and each row's with itself.
    pair_sum = np.square(units.sum(0)).sum() - np.square(units).sum()
    return float(pair_sum / (len(units) * (len(units) - 1)))
