"""How far the concepts' maps light the same places."""

import numpy as np
from torch import Tensor

from extraction.metrics.results import Overlap

TOP_CONCEPTS = 3


def overlap_of(maps: Tensor) -> Overlap:
    """Of maps (n, concepts, h, w) on the host, most important concept first."""
    return Overlap(_mean_correlation(maps[:, :TOP_CONCEPTS]), _mean_correlation(maps))


def _mean_correlation(maps: Tensor) -> float | None:
    """Pearson's r over a photo's positions, averaged over photos and pairs. Flat maps have none."""
    values = maps.flatten(2).double().numpy()
    varies = np.ptp(values, axis=2) > 0
    centred = values - values.mean(2, keepdims=True)
    units = centred / np.linalg.norm(centred, axis=2, keepdims=True).clip(1e-300)
    first, second = np.triu_indices(maps.shape[1], 1)
    correlations = (units @ units.transpose(0, 2, 1))[:, first, second]
    defined = correlations[varies[:, first] & varies[:, second]]
    return float(defined.mean()) if len(defined) else None
