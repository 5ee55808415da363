"""What every dictionary does. Imports nothing heavy, so that a method's file can define its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from torch import Tensor

    from extraction.dictionaries.cosines import Vectors


@dataclass(frozen=True)
class Dictionary(ABC):
    """Directions H, and the rule that gives a vector's coefficients U, so that A ≈ U Hᵀ."""

    name: ClassVar[str]  # in bundles: lower-case letters, digits and hyphens
    directions: Tensor  # H, (d, r)

    @abstractmethod
    def encode(self, vectors: Tensor) -> Tensor:
        """(n, d) to U, (n, r)."""

    def decode(self, coefficients: Tensor) -> Tensor:
        """(n, r) to U Hᵀ, (n, d). Sobol indices and weights rely on this being linear."""
        return coefficients @ self.directions.T

    def presence(self, grid: Tensor, maps: Tensor) -> Tensor:
        """Where each concept is shown and deleted, from a grid and its `encode_grid`."""
        return maps

    def encode_grid(self, grid: Tensor) -> Tensor:
        """Every position of (n, d, h, w), as maps (n, r, h, w)."""
        return _as_grid(self.encode(_as_rows(grid)), grid)

    def decode_grid(self, maps: Tensor) -> Tensor:
        """Every position of (n, r, h, w), as a grid (n, d, h, w)."""
        return _as_grid(self.decode(_as_rows(maps)), maps)


@dataclass(frozen=True)
class Factors:
    """A fit of A ≈ U Hᵀ, on the host."""

    coefficients: Tensor  # U, (n, r)
    directions: Tensor  # H, (d, r)

    def direction_rows(self) -> Vectors:
        """Hᵀ, (r, d), as a bundle stores it."""
        return self.directions.T.contiguous().numpy()

    def scores(self) -> Vectors:
        """U[:, j] |H_j| for each j, (r, n): the length of each concept's part of each row.

        It orders a concept's rows as U does, and unlike U it is comparable between concepts.
        """
        lengths: Tensor = self.coefficients * self.directions.norm(dim=0)
        return lengths.T.numpy()


def _as_rows(grid: Tensor) -> Tensor:
    return grid.permute(0, 2, 3, 1).reshape(-1, grid.shape[1])


def _as_grid(rows: Tensor, like: Tensor) -> Tensor:
    count, _, height, width = like.shape
    return rows.reshape(count, height, width, -1).permute(0, 3, 1, 2)
