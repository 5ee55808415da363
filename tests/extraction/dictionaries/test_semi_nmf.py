import numpy as np
import torch
from scipy.optimize import nnls

from extraction.dictionaries.semi_nmf import SemiNmf, factorize


def planted(rank=4):
    """Signed directions, and rows that each hold mostly one."""
    directions = torch.nn.functional.normalize(torch.randn(rank, 40), dim=1)
    codes = torch.eye(rank).repeat(50, 1) + 0.1 * torch.rand(50 * rank, rank)
    return codes @ directions + 0.005 * torch.randn(50 * rank, 40), directions


def test_planted_directions_are_found_despite_a_few_long_rows():
    rows, directions = planted()
    rows[:3] = 100 * torch.randn(3, 40)
    _, fit = factorize(rows, [2, 4], seed=0)
    assert (directions @ fit.directions).amax(1).min() > 0.97
    assert fit.coefficients.min() >= 0


def test_ranks_that_run_together_equal_each_alone():
    rows, _ = planted()
    for together in factorize(rows, [2, 3], seed=0):
        [alone] = factorize(rows, [together.directions.shape[1]], seed=0)
        torch.testing.assert_close(together.directions, alone.directions, atol=1e-4, rtol=0)


def test_encoding_solves_the_non_negative_least_squares_of_signed_rows():
    rows, directions = torch.randn(30, 20), torch.randn(20, 5)
    expected = [nnls(directions.numpy(), row)[0] for row in rows.numpy()]
    np.testing.assert_allclose(SemiNmf(directions).encode(rows), expected, atol=1e-4)


def test_a_long_position_does_not_outshine_the_others_in_a_map():
    grid = torch.ones(1, 1, 2, 2)
    grid[0, 0, 0] = torch.tensor([9, 0.5])
    dictionary = SemiNmf(torch.ones(1, 1))
    assert dictionary.presence(grid, dictionary.encode_grid(grid)).flatten().tolist() == [
        1,
        0.5,
        1,
        1,
    ]
