"""Non-negative matrix factorisation, A ~ U Hᵀ, with A (n, d), U (n, r) and H (d, r).

The algorithm is scikit-learn's default: an NNDSVDa start, then cyclic coordinate descent with
its stopping rule. Here it runs on any device, and several ranks share each product with A.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from extraction.dictionaries.descent import (
    MAX_SWEEPS,
    TOLERANCE,
    descend,
    is_time_to_check,
    non_negative_codes,
)
from extraction.dictionaries.interface import Dictionary, Factors
from extraction.onednn import product
from extraction.progress import track


class Nmf(Dictionary):
    name = "nmf"

    def encode(self, vectors: Tensor) -> Tensor:
        """Each row's non-negative least squares."""
        return non_negative_codes(vectors, self.directions)


def factorize(data: Tensor, ranks: Sequence[int], seed: int) -> list[Factors]:
    """One factorisation of `data` for each rank."""
    # `left` holds each Uᵀ and `right` each Hᵀ, as (ranks, highest rank, length). The rows past
    # a rank are zero and stay so. `used` marks the others, until that rank has converged.
    used = (torch.arange(max(ranks)) < torch.tensor(ranks)[:, None]).to(data.device)
    left, right = (start * used[..., None] for start in _nndsvda(data, max(ranks), seed))
    by_channel = data.T.contiguous()  # the layout in which both products run fastest
    rows = used.flatten().nonzero()[:, 0]  # those that the products are worth making for
    first_violation = None
    for sweep in track(range(MAX_SWEEPS), "factorising", MAX_SWEEPS, unit="step"):
        target = product(right.flatten(0, 1).index_select(0, rows), by_channel)
        violation = descend(left, right, _placed(-target, rows, left), used)
        target = product(by_channel, left.flatten(0, 1).index_select(0, rows).T).T
        violation += descend(right, left, _placed(-target, rows, right), used)
        if first_violation is None:
            first_violation = violation
        used = used & (violation > TOLERANCE * first_violation)[:, None]
        if is_time_to_check(sweep, data.device):
            rows = used.flatten().nonzero()[:, 0]
            if not len(rows):
                break
    left, right = left.cpu(), right.cpu()
    return [Factors(left[i, :rank].T, right[i, :rank].T) for i, rank in enumerate(ranks)]


def _placed(values: Tensor, rows: Tensor, like: Tensor) -> Tensor:
    """Zeros in the shape of `like`, with `values` in these of its rows."""
    return torch.zeros_like(like).flatten(0, 1).index_copy_(0, rows, values).view_as(like)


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
    """By randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

    The decompositions are small, and run on the host, since not every GPU has them.
    """
    generator = torch.Generator().manual_seed(seed)
    basis = torch.randn(data.shape[1], rank + 20, generator=generator)
    for _ in range(8):
        span = torch.linalg.qr((data @ basis.to(data)).cpu()).Q
        projected = (span.to(data).T @ data).cpu()
        basis = torch.linalg.qr(projected.T).Q
    left, values, right = torch.linalg.svd(projected, full_matrices=False)
    return (span @ left).T[:rank].to(data), values[:rank].to(data), right[:rank].to(data)
