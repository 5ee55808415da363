"""What a network holds at the cut, for a batch of images."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Activations:
    """Concepts are found in the grid. The tokens pass on to the head unchanged."""

    grid: Tensor  # F, (n, d, h, w)
    tokens: Tensor  # (n, t, d): class tokens and the like, of which a CNN has none

    @classmethod
    def without_tokens(cls, grid: Tensor) -> Activations:
        return cls(grid, grid.new_empty(len(grid), 0, grid.shape[1]))

    @classmethod
    def concatenate(cls, batches: Iterable[Activations]) -> Activations:
        batches = list(batches)
        grid = torch.cat([batch.grid for batch in batches])
        return cls(grid, torch.cat([batch.tokens for batch in batches]))

    def __len__(self) -> int:
        return len(self.grid)

    def __getitem__(self, images: slice) -> Activations:
        return Activations(self.grid[images], self.tokens[images])

    def split(self, size: int) -> list[Activations]:
        pairs = zip(self.grid.split(size), self.tokens.split(size), strict=True)
        return [Activations(grid, tokens) for grid, tokens in pairs]

    def to(self, target: torch.device | torch.dtype) -> Activations:
        return Activations(self.grid.to(target), self.tokens.to(target))

    def with_grid(self, grid: Tensor) -> Activations:
        """Another grid beside these tokens. One image's tokens serve any number of grids."""
        return Activations(grid, self.tokens.expand(len(grid), -1, -1))

    def blank(self) -> Activations:
        """With a grid of zeros, for f(0). Without tokens, one such grid stands for every image."""
        if self.tokens.numel():
            return self.with_grid(torch.zeros_like(self.grid))
        return Activations.without_tokens(torch.zeros_like(self.grid[:1]))
