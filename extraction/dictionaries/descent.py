"""Non-negative least squares by cyclic coordinate descent, for several problems side by side."""

import torch
from torch import Tensor

from extraction.onednn import product

MAX_SWEEPS = 200
TOLERANCE = 1e-4  # of the first sweep's projected gradient
GPU_SWEEPS_BETWEEN_CHECKS = 20  # the host must wait for a GPU to learn whether all is done


def is_time_to_check(sweep: int, device: torch.device) -> bool:
    """Converged problems are frozen on the device, so a late check changes no result."""
    return device.type == "cpu" or (sweep + 1) % GPU_SWEEPS_BETWEEN_CHECKS == 0


def descend(
    factor: Tensor, fixed: Tensor, gradient: Tensor, used: Tensor, lowest: float = 0
) -> Tensor:
    """Update the `used` rows of `factor` in turn; return each problem's projected gradient norm.

    `factor` is (problems, r, n), `fixed` (problems, r, d) and `used` (problems, r). `gradient`
    comes as minus the product of `fixed` with the data, and is overwritten.
    """
    gram = fixed @ fixed.mT * used[..., None]
    curvature = gram.diagonal(dim1=1, dim2=2)
    step = torch.where(curvature > 0, -1 / curvature, 0)[..., None]
    is_free = factor > 0
    for j in range(factor.shape[1]):
        row = slice(j, j + 1)
        gradient[:, row].add_(gram[:, row] @ factor)
        factor[:, row].addcmul_(gradient[:, row], step[:, row]).clamp_(min=lowest)
    return (gradient * (is_free | (gradient < 0))).abs_().sum((1, 2))


def non_negative_codes(vectors: Tensor, directions: Tensor) -> Tensor:
    """The U ≥ 0, (n, r), for which U Hᵀ is nearest to the vectors, (n, d)."""
    fixed = directions.T[None].contiguous()
    target = product(vectors, directions).T.contiguous()[None]
    factor = torch.zeros_like(target)
    used = torch.ones(fixed.shape[:2], dtype=torch.bool, device=vectors.device)
    first_violation = descend(factor, fixed, -target, used)
    for sweep in range(MAX_SWEEPS):
        # Tighter than a fit's rule, so that a photo's result hardly depends on its batch.
        used = used & (descend(factor, fixed, -target, used) > TOLERANCE / 100 * first_violation)
        if is_time_to_check(sweep, vectors.device) and not used.any():
            break
    return factor[0].T
