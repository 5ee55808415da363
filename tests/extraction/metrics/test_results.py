import numpy as np
import pytest
from scipy import stats

from extraction.metrics.results import estimate


def test_an_interval_is_students():
    values = np.random.default_rng(0).normal(size=9)
    found = estimate(values)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
