from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cosine

from extraction.dictionaries.cosines import coherence


def test_coherence_is_the_mean_cosine_over_distinct_pairs():
    vectors = np.random.default_rng(0).random((12, 9), np.float32)
    expected = np.mean([1 - cosine(a, b) for a, b in combinations(vectors, 2)])
    assert coherence(vectors) == pytest.approx(expected, abs=1e-6)
