"""The measures that show what a plain score hides."""

import numpy as np
import pytest
import torch
from PIL import Image

from extraction.bundle import Estimate
from extraction.metrics.deletion import mean_change_over_area
from extraction.metrics.overlap import overlap_of
from extraction.metrics.players import unimportant_percent, weighted_percent
from extraction.metrics.results import ConceptResult
from extraction.shared.colours import colour_vector


def test_the_area_under_the_curve_is_its_mean_height_over_a_fifth_of_the_photo():
    logits = np.array([[10, 10], [8, 8], [2, 8]], np.float32)
    # The first goes past a fifth; the second ends at a tenth, and stays level.
    shares = np.array([[0, 0], [0.1, 0.1], [0.4, 0.1]], np.float32)
    expected = np.mean([(-1 - 3) / 2, (-1 - 2) / 2])
    assert mean_change_over_area(logits, shares).mean == pytest.approx(expected, abs=1e-3)


def test_overlap_is_the_mean_correlation_of_the_maps_that_vary():
    maps = torch.rand(2, 4, 3, 3)
    maps[1, 0] = 0
    first, second = np.corrcoef(maps[0].flatten(1)), np.corrcoef(maps[1, 1:].flatten(1))
    overlap = overlap_of(maps)
    assert overlap.top_three == pytest.approx(
        np.mean([*first[np.triu_indices(3, 1)], second[0, 1]])
    )
    every_pair = [*first[np.triu_indices(4, 1)], *second[np.triu_indices(3, 1)]]
    assert overlap.all_concepts == pytest.approx(np.mean(every_pair))


def test_concepts_count_by_the_size_of_their_importance():
    concepts = [
        ConceptResult("a", None, Estimate(importance, 0, 0), None, score)
        for importance, score in [(6, 50), (-3.9, 100), (0.1, 100), (0, 100)]
    ]
    assert (weighted_percent(concepts), unimportant_percent(concepts)) == pytest.approx((70, 50))


def test_the_colour_player_sees_the_root_of_a_histogram():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)
    counts, _ = np.histogramdd(pixels.reshape(-1, 3), bins=4, range=[(0, 256)] * 3)
    np.testing.assert_allclose(colour_vector(Image.fromarray(pixels)), np.sqrt(counts.ravel() / 63))
