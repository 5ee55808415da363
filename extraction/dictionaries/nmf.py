"""Non-negative matrix factorisation, A ~ U Hᵀ, with A (n, d), U (n, r) and H (d, r).

The algorithm is scikit-learn's default: an NNDSVDa start, then cyclic coordinate descent with
its stopping rule. Here it runs on any device, and several ranks share each product with A.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from extraction.dictionaries.interface import Dictionary, Factors
from extraction.errors import ExtractionError
from extraction.onednn import product
from extraction.progress import track

MAX_ITERATIONS = 200
TOLERANCE = 1e-4


class Nmf(Dictionary):
    name = "nmf"

    def encode(self, vectors: Tensor) -> Tensor:
        """Each row's non-negative least squares."""
        fixed = self.directions.T[None].contiguous()
        target = product(vectors, self.directions).T.contiguous()
        factor = torch.zeros_like(target)[None]
        used = torch.ones(fixed.shape[:2], dtype=torch.bool, device=vectors.device)
        first_violation = _descend(factor, fixed, target, used)
        for _ in range(MAX_ITERATIONS):
            # Tighter than a fit's rule, so that a photo's result hardly depends on its batch.
            if _descend(factor, fixed, target, used) <= TOLERANCE / 100 * first_violation:
                break
        return factor[0].T


def factorize(data: Tensor, ranks: Sequence[int], seed: int) -> list[Factors]:
    """One factorisation of `data` for each rank."""
    if max(ranks) > min(data.shape):
        raise ExtractionError(
            f"Cannot find {max(ranks)} concepts in {data.shape[0]} patches of {data.shape[1]} "
            "channels. Use more photos, a wider layer or a lower rank."
        )
    # `left` holds each Uᵀ and `right` each Hᵀ, as (ranks, highest rank, length). The rows past
    # a rank are zero and stay so. `used` marks the others, until that rank has converged.
    used = (torch.arange(max(ranks)) < torch.tensor(ranks)[:, None]).to(data.device)
    left, right = (start * used[..., None] for start in _nndsvda(data, max(ranks), seed))
    by_channel = data.T.contiguous()  # the layout in which both products run fastest
    first_violation = None
    for _ in track(range(MAX_ITERATIONS), "factorising", MAX_ITERATIONS, unit="step"):
        violation = _descend(left, right, product(right[used], by_channel), used)
        violation += _descend(right, left, product(by_channel, left[used].T).T, used)
        if first_violation is None:
            first_violation = violation
        used = used & (violation > TOLERANCE * first_violation)[:, None]
        if not used.any():
            break
    return [Factors(left[i, :rank].T, right[i, :rank].T) for i, rank in enumerate(ranks)]


def _descend(factor: Tensor, fixed: Tensor, target: Tensor, used: Tensor) -> Tensor:
    """Update the `used` rows of `factor` in turn; return each rank's projected gradient norm.

    `target` is the product of the used rows of `fixed` with the data.
    """
    gram = fixed @ fixed.mT * used[..., None]
    gradient = torch.zeros_like(factor)
    gradient[used] = -target
    curvature = gram.diagonal(dim1=1, dim2=2)
    step = torch.where(curvature > 0, -1 / curvature, 0)[..., None]
    is_free = factor > 0
    for j in range(factor.shape[1]):
        row = slice(j, j + 1)
        gradient[:, row] += gram[:, row] @ factor
        factor[:, row].addcmul_(gradient[:, row], step[:, row]).clamp_(min=0)
    return (gradient * (is_free | (gradient < 0))).abs_().sum((1, 2))


def _nndsvda(data: Tensor, rank: int, seed: int) -> tuple[Tensor, Tensor]:
    """Starting values (rank, n) and (rank, d). Those of a lower rank are their first rows."""
    left, values, right = _leading_singular_triplets(data, rank, seed)
    # Each pair of singular vectors keeps the sign under which more of it is positive.
    positive, negative = (
        (sign * left).relu().norm(dim=1) * (sign * right).relu().norm(dim=1) for sign in (1, -1)
    )
    signs = torch.where(positive > negative, 1, -1)[:, None]
    scale = (values * torch.maximum(positive, negative)).sqrt()[:, None]
    mean = data.mean()

    def start(vectors: Tensor) -> Tensor:
        kept = scale * torch.nn.functional.normalize((signs * vectors).relu(), dim=1)
        return torch.where(kept < 1e-6, mean, kept).contiguous()

    return start(left), start(right)


def _leading_singular_triplets(data: Tensor, rank: int, seed: int) -> tuple[Tensor, Tensor, Tensor]:
    """By randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    generator = torch.Generator().manual_seed(seed)
    basis = torch.randn(data.shape[1], rank + 20, generator=generator).to(data)
    for _ in range(8):
        span = torch.linalg.qr(data @ basis).Q
        projected = span.T @ data
        basis = torch.linalg.qr(projected.T).Q
    left, values, right = torch.linalg.svd(projected, full_matrices=False)
    return (span @ left).T[:rank], values[:rank], right[:rank]
