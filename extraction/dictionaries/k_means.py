"""k-means, with the same result on any number of cores."""

import warnings

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
lazy from sklearn.cluster import KMeans  # which would add a second to every start
lazy from sklearn.exceptions import ConvergenceWarning

from extraction.dictionaries.cosines import Vectors

STARTS = 3


def k_means(vectors: Vectors, count: int, seed: int) -> tuple[NDArray[np.intp], Vectors]:
    """Each row's cluster, and the centres. On one thread, whose sums keep their order."""
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct rows
        fitted = KMeans(count, n_init=STARTS, random_state=seed).fit(vectors)
    return fitted.labels_.astype(np.intp), fitted.cluster_centers_
