"""Fitting some directions once more, after their neighbours were dropped."""

import numpy as np
import torch
from torch import Tensor

from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.dictionaries.descent import non_negative_codes

STEPS = 4  # more add little to Faith, and turn a direction away from its patches


def refit(rows: Vectors, directions: Tensor, is_signed: bool) -> Tensor:
    """Alternating least squares, (d, r), on the host."""
    if is_signed:
        rows = unit_rows(rows)
    for _ in range(STEPS):
        codes = non_negative_codes(torch.from_numpy(rows), directions).double().numpy()
        fitted = np.linalg.lstsq(codes.T @ codes, codes.T @ rows)[0]
        directions = torch.from_numpy(fitted if is_signed else fitted.clip(min=0)).float().T
    return directions
