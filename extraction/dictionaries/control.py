"""Directions that know nothing of any photo."""

from collections.abc import Sequence

import torch

from extraction.dictionaries.cosines import Vectors


def random_directions(shape: Sequence[int], is_signed: bool, seed: int) -> Vectors:
    """Uniform for a layer that is never negative, and else normal."""
    draw = torch.randn if is_signed else torch.rand
    return draw(tuple(shape), generator=torch.Generator().manual_seed(seed)).numpy()
