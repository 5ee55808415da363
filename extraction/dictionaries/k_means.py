"""k-means, and the dictionary that gives each vector to one centre."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from extraction.dictionaries.cosines import Vectors
from extraction.dictionaries.interface import Dictionary

STARTS = 3


class NearestCentre(Dictionary):
    name = "nearest-centre"

    def encode(self, vectors: Tensor) -> Tensor:
        """Each vector's projection on the direction that is nearest in angle, and 0 elsewhere."""
        projections = vectors @ normalize(self.directions, dim=0)
        is_nearest = projections == projections.amax(1, keepdim=True)
        lengths = self.directions.norm(dim=0).clamp(min=1e-30)
        return torch.where(is_nearest, projections.relu() / lengths, 0)


def k_means(vectors: Vectors, count: int, seed: int) -> tuple[NDArray[np.intp], Vectors]:
    """Each row's cluster, and the centres. On one thread, whose sums keep their order."""
    # Imported here because scikit-learn adds a second to the start of every other run.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct rows
        fitted = KMeans(count, n_init=STARTS, random_state=seed).fit(vectors)
    return fitted.labels_.astype(np.intp), fitted.cluster_centers_
