"""What a method is, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, ClassVar, TypeVar

from extraction.settings import require_range
from extraction.shared.measures import VISUAL_TCAV

if TYPE_CHECKING:
    from extraction.data.pictures import Photo, Picture
    from extraction.dictionaries.cosines import Vectors
    from extraction.dictionaries.interface import Dictionary, Factors
    from extraction.inference.engine import Engine
    from extraction.methods.fit_result import FitResult
    from extraction.models.cut import Cut

T = TypeVar("T")
RANKS_TOGETHER = 7  # in one worker's run of NMF


@dataclass(frozen=True)
class Option:
    """How a setting appears on the command line."""

    help: str = ""
    flag: str | None = None  # else --METHOD-SETTING
    metavar: str | tuple[str, ...] | None = None


def setting(
    default: T, help: str, flag: str | None = None, metavar: str | tuple[str, ...] | None = None
) -> T:
    """A field of a method, with the help text of its option."""
    return field(default=default, metadata={Option: Option(help, flag, metavar)})


@dataclass(frozen=True)
class Thresholds:
    """Where a method drops or merges concepts. The report draws them."""

    min_coherence: float | None = None
    merge_above: float | None = None


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to find concepts. Its fields are its settings, and each is an option of `extract`."""

    name: ClassVar[str]  # for --method: lower-case letters, digits and hyphens
    explainer: ClassVar[str] = VISUAL_TCAV  # a key of `MEASURES`
    needs_negatives: ClassVar[bool] = False

    patches: int = setting(50, "a concept, in all methods", flag="--patches")

    def __post_init__(self) -> None:
        require_range("The number of patches", self.patches, 2, 1000)

    @abstractmethod
    def fit(self, data: FitInput) -> FitResult:
        """The concepts in one class's photos."""

    def fit_directions(self, data: FitInput) -> Vectors:
        """Only Hᵀ, (r, d). Faith calls this to leave some photos out."""
        return self.fit(data).directions

    def dictionary(self, cut: Cut) -> type[Dictionary]:
        """What encodes new activations with its directions, for maps, importances and Faith."""
        from extraction.dictionaries.nmf import Nmf

        return Nmf

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds()


@dataclass(frozen=True)
class FitInput:
    engine: Engine
    photos: Sequence[Photo]
    negatives: Sequence[Picture]  # none, unless the method needs them
    class_index: int
    seed: int

    def factorize(self, vectors: Vectors, ranks: Sequence[int]) -> list[Factors]:
        """NMF of the rows on the device, at each of the rising `ranks`."""
        import torch

        from extraction.dictionaries.nmf import factorize

        device = self.engine.device
        rows = torch.from_numpy(vectors).to(device)
        # CUDA's linear algebra loads on first use, and fails if two threads do that at once.
        torch.linalg.qr(torch.eye(2, device=device))
        # The ranks are dealt to the workers in turn, so that all finish at about the same time.
        count = ceil(len(ranks) / RANKS_TOGETHER)
        groups = [ranks[start::count] for start in range(count)]
        results = self.engine.workers.map(lambda group: factorize(rows, group, self.seed), groups)
        fits = [factors for group in results for factors in group]
        return sorted(fits, key=lambda factors: factors.directions.shape[1])
