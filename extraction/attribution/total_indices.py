"""Total Sobol indices of a function on the unit cube, from few of its values.

A polynomial chaos expansion gives them as sums of squared coefficients (Sudret, 2008). Where no
low polynomial fits, Jansen's estimator (1999) takes over, at several times the cost.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import torch
from numpy.polynomial import legendre
from numpy.typing import NDArray
from torch import Tensor
from torch.quasirandom import SobolEngine

Function = Callable[[Tensor], Tensor]  # of rows in the unit cube: (n, inputs) to (n, outputs)

DESIGNS = 256
DEGREE = 3  # in one input; pairs of inputs get their product
POINTS_PER_TERM = 4
MAX_UNEXPLAINED = 0.03  # of the variance
MAX_POLYNOMIAL_INPUTS = 32  # beyond that, it needs nearly as many points as Jansen's estimator


def total_indices(function: Function, inputs: int, seed: int) -> Tensor:
    """(inputs, outputs), on the host."""
    indices = by_polynomial(function, inputs, seed) if inputs <= MAX_POLYNOMIAL_INPUTS else None
    return by_jansen(function, inputs, DESIGNS, seed) if indices is None else indices


def by_polynomial(function: Function, inputs: int, seed: int) -> Tensor | None:
    """None if the polynomial leaves too much of an output unexplained."""
    pairs = list(combinations(range(inputs), 2))
    inputs_of_terms = [(index,) for index in range(inputs) for _ in range(DEGREE)] + pairs
    count = max(DESIGNS, POINTS_PER_TERM * len(inputs_of_terms))
    points = SobolEngine(inputs, scramble=True, seed=seed).draw(count)
    values = function(points).double().numpy()
    terms = _orthonormal_terms(points.double().numpy(), pairs)
    values = values - values.mean(0)
    coefficients = np.linalg.solve(terms.T @ terms, terms.T @ values)
    unexplained = np.square(values - terms @ coefficients).sum(0) / (count - terms.shape[1])
    squares = np.square(coefficients[1:])
    variance = squares.sum(0) + unexplained
    if (unexplained > MAX_UNEXPLAINED * variance).any():
        return None
    involves = np.array([[index in term for term in inputs_of_terms] for index in range(inputs)])
    return torch.from_numpy(involves @ squares / variance.clip(1e-300)).float()


def by_jansen(function: Function, inputs: int, designs: int, seed: int) -> Tensor:
    first, second = SobolEngine(2 * inputs, scramble=True, seed=seed).draw(designs).chunk(2, dim=1)
    # mixed[i] is `first` with its column i taken from `second`.
    mixed = torch.where(torch.eye(inputs, dtype=torch.bool)[:, None], second, first)
    values = function(torch.cat([first, *mixed])).unflatten(0, (inputs + 1, designs))
    variance = values[0].var(0, correction=0)
    effects = (values[0] - values[1:]).square().mean(1)
    return torch.where(variance > 0, effects / (2 * variance), 0)


def _orthonormal_terms(
    points: NDArray[np.float64], pairs: list[tuple[int, int]]
) -> NDArray[np.float64]:
    """A constant, each input's Legendre polynomials, and each pair's product: (points, terms)."""
    polynomials = legendre.legvander(2 * points - 1, DEGREE) * np.sqrt(
        2 * np.arange(DEGREE + 1) + 1
    )
    linear = polynomials[:, :, 1]
    products = [linear[:, first] * linear[:, second] for first, second in pairs]
    alone = polynomials[:, :, 1:].reshape(len(points), -1)
    return np.column_stack([np.ones(len(points)), alone, *products])
