"""Fitting some directions once more, after their neighbours were dropped."""

import numpy as np
import torch
from torch import Tensor

from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.dictionaries.descent import non_negative_codes


def refit(rows: Vectors, directions: Tensor, is_signed: bool) -> Tensor:
    """One step of least squares, (d, r), on the host. More would change what they mean."""
    if is_signed:
        rows = unit_rows(rows)
    codes = non_negative_codes(torch.from_numpy(rows), directions).double().numpy()
    fitted = np.linalg.lstsq(codes.T @ codes, codes.T @ rows)[0]
    return torch.from_numpy(fitted if is_signed else fitted.clip(min=0)).float().T
