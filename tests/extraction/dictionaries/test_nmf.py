import numpy as np
import pytest
import torch
from scipy.optimize import nnls
from sklearn.decomposition import NMF
from support import nets

from extraction import ExtractionError
from extraction.dictionaries.nmf import Nmf, factorize
from extraction.methods.steps.factorizing import factorize_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sparse_mixtures(rows=300, channels=80, parts=12, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.gamma(0.3, size=(rows, parts)) * np.linspace(3, 1, parts)
    return weights @ rng.gamma(0.3, size=(parts, channels)) + rng.random((rows, channels)) * 0.05


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-5), (np.float32, 5e-3)])
def test_every_rank_of_a_shared_run_equals_scikit_learns_default(dtype, tolerance):
    data = sparse_mixtures().astype(dtype)
    ranks = [1, 2, 5, 9, 12]
    for rank, ours in zip(ranks, factorize(torch.from_numpy(data), ranks, seed=0), strict=True):
        reference = NMF(rank, random_state=0)
        coefficients = reference.fit_transform(data)
        if rank > 1:  # rank 1 starts at its optimum, so rounding decides when it stops
            assert (
                np.abs(ours.coefficients.numpy() - coefficients).max()
                < tolerance * coefficients.max()
            )
        expected = coefficients @ reference.components_
        product = (ours.coefficients @ ours.directions.T).numpy()
        assert np.abs(product - expected).max() < tolerance * expected.max()


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_constant_data_gives_finite_factors(value):
    [factors] = factorize(torch.full((30, 20), value), [4], seed=0)
    assert torch.allclose(
        factors.coefficients @ factors.directions.T, torch.tensor(value), atol=1e-2
    )


def test_a_rank_above_the_data_is_refused():
    with pytest.raises(ExtractionError, match="Cannot find 7 concepts in 5 patches"):
        factorize_rows(nets.engine_for(nets.seeded()), torch.rand(5, 20).numpy(), [7], seed=0)


def test_encoding_solves_the_non_negative_least_squares_of_each_row():
    generator = torch.Generator().manual_seed(0)
    data, directions = torch.rand(40, 30, generator=generator) ** 4, torch.rand(30, 6) ** 2
    expected = [nnls(directions.numpy(), row)[0] for row in data.numpy()]
    np.testing.assert_allclose(Nmf(directions).encode(data), expected, atol=1e-4)


def test_a_grid_of_mixed_directions_is_encoded_and_decoded_position_by_position():
    directions, maps = torch.rand(30, 4) ** 4, torch.rand(2, 4, 3, 5)
    grid = torch.einsum("nrhw,dr->ndhw", maps, directions)
    torch.testing.assert_close(Nmf(directions).decode_grid(maps), grid)
    torch.testing.assert_close(Nmf(directions).encode_grid(grid), maps, atol=1e-4, rtol=0)
