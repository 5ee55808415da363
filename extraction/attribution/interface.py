"""What every explainer returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from extraction.dictionaries.interface import Dictionary
from extraction.models.activations import Activations

FAINTEST = 0.5  # of the strongest concept; a weaker one is not scaled up in full, so it stays dark


@dataclass(frozen=True)
class Attribution:
    maps: Tensor  # (n, concepts, h, w), unscaled: c-deletion thresholds these
    heat: Tensor  # the same in [0, 1], to be shown
    local: Tensor  # (n, concepts, classes)
    importance: Tensor  # the same shape; its mean over photos is the global importance
    contrast: Tensor | None = None  # like `maps`, where those do not tell the concepts apart


class Attributor(Protocol):
    @property
    def measure(self) -> str:
        """A key of `MEASURES`."""

    def attribute(self, activations: Activations, classes: Sequence[int]) -> Attribution: ...


def as_heat(lengths: Tensor) -> Tensor:
    """Maps (n, concepts, h, w) on one scale, as shares of their peaks."""
    peaks = lengths.amax((2, 3), keepdim=True)
    return lengths / peaks.maximum(FAINTEST * peaks.amax(1, keepdim=True)).clamp(min=1e-30)


def attribution_of_components(
    dictionary: Dictionary, components: list[int], maps: Tensor, local: Tensor, importance: Tensor
) -> Attribution:
    """From values for all of a dictionary's directions, of which `components` are the concepts."""
    heat = as_heat(maps * dictionary.directions.norm(dim=0)[:, None, None])
    return Attribution(
        maps[:, components], heat[:, components], local[:, components], importance[:, components]
    )
