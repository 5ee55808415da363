"""Semi-NMF (Ding, Li and Jordan, 2010), for signed layers: A ~ U Hᵀ with U ≥ 0 and H free.

Rows are scaled to unit length first. ViT and ConvNeXt have a few positions of several times the
usual length, which would capture the directions.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from extraction.dictionaries.descent import descend, non_negative_codes
from extraction.dictionaries.interface import Dictionary, Factors
from extraction.dictionaries.k_means import k_means
from extraction.onednn import product

ALTERNATIONS = 15  # more would widen the directions' cone, away from any real patch
SWEEPS = 4  # of coordinate descent, in each half of an alternation
MAX_START_ROWS = 4000


class SemiNmf(Dictionary):
    name = "semi-nmf"

    def encode(self, vectors: Tensor) -> Tensor:
        """Each row's non-negative least squares."""
        return non_negative_codes(vectors, self.directions)

    def presence(self, grid: Tensor, maps: Tensor) -> Tensor:
        """A position that is longer than its photo's median counts as if it were that long."""
        lengths: Tensor = grid.norm(dim=1, keepdim=True)
        ordered = lengths.flatten(1).sort().values
        median = ordered[:, ordered.shape[1] // 2, None, None, None]
        return maps * median / lengths.maximum(median).clamp(min=1e-30)


def factorize(data: Tensor, ranks: Sequence[int], seed: int) -> list[Factors]:
    """One factorisation of the unit rows for each rank, with directions of unit length."""
    units = normalize(data, dim=1)
    by_channel = units.T.contiguous()
    # `left` holds each Uᵀ and `right` each Hᵀ, with rows of zeros past a rank.
    right = _cluster_means(units, ranks, seed).to(data.device)
    left = right.new_zeros(len(ranks), max(ranks), len(units))
    used = right.abs().amax(2) > 0
    for _ in range(ALTERNATIONS):
        target = product(right.flatten(0, 1), by_channel).reshape(left.shape)
        for _ in range(SWEEPS):
            descend(left, right, -target, used)
        target = product(by_channel, left.flatten(0, 1).T).T.reshape(right.shape)
        for _ in range(SWEEPS):
            descend(right, left, -target, used, lowest=-torch.inf)
    fits = []
    for rows, rank in zip(normalize(right, dim=2), ranks, strict=True):
        directions = rows[:rank].T
        fits.append(Factors(non_negative_codes(units, directions).cpu(), directions.cpu()))
    return fits


def _cluster_means(units: Tensor, ranks: Sequence[int], seed: int) -> Tensor:
    """The start, (ranks, highest rank, d). What all rows share plays no part in the clustering."""
    order = torch.randperm(len(units), generator=torch.Generator().manual_seed(seed))
    sample = units[order[:MAX_START_ROWS].to(units.device)].cpu()
    centred = normalize(sample - sample.median(0).values, dim=1).numpy()
    means = torch.zeros(len(ranks), max(ranks), units.shape[1])
    for index, rank in enumerate(ranks):
        labels, _ = k_means(centred, rank, seed)
        members = torch.eye(rank)[labels].T
        means[index, :rank] = members @ sample / members.sum(1, keepdim=True).clamp(min=1)
    return means
