"""How a layer's output holds a grid of activations. A new kind of network is a new layout."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from extraction.models.activations import Activations

MAX_CLASS_TOKENS = 12  # with registers and the like


@dataclass(frozen=True)
class Layout(ABC):
    shape: tuple[int, int, int]  # (d, h, w), for an image of the network's input size
    token_count: int = 0  # beside the grid

    @abstractmethod
    def to_activations(self, output: Tensor) -> Activations:
        """From the layer's output."""

    @abstractmethod
    def to_output(self, activations: Activations) -> Tensor:
        """The inverse of `to_activations`."""


class ChannelsFirst(Layout):
    """(n, d, h, w), as convolutions give it."""

    def to_activations(self, output: Tensor) -> Activations:
        return Activations.without_tokens(output)

    def to_output(self, activations: Activations) -> Tensor:
        return activations.grid


class ChannelsLast(Layout):
    """(n, h, w, d), as in Swin."""

    def to_activations(self, output: Tensor) -> Activations:
        return Activations.without_tokens(output.permute(0, 3, 1, 2))

    def to_output(self, activations: Activations) -> Tensor:
        return activations.grid.permute(0, 2, 3, 1)


class Tokens(Layout):
    """(n, t + hw, d), as in ViT: the class tokens, and then the patches' row by row."""

    def to_activations(self, output: Tensor) -> Activations:
        patches = output[:, self.token_count :].transpose(1, 2)
        _, height, width = self.shape
        if patches.shape[2] != height * width:  # an image of another size, which is only pooled
            height, width = patches.shape[2], 1
        return Activations(patches.unflatten(2, (height, width)), output[:, : self.token_count])

    def to_output(self, activations: Activations) -> Tensor:
        return torch.cat([activations.tokens, activations.grid.flatten(2).transpose(1, 2)], 1)


class TokensBeforeImages(Tokens):
    """(t + hw, n, d), as in CLIP and by default in torch's own transformer."""

    def to_activations(self, output: Tensor) -> Activations:
        return super().to_activations(output.transpose(0, 1))

    def to_output(self, activations: Activations) -> Tensor:
        return super().to_output(activations).transpose(0, 1)


def layout_of(shape: Sequence[int]) -> Layout | None:
    """From the shape of an output for one square image; None if it holds no grid."""
    match shape:
        case (1, height, width, channels) if 1 < height == width != channels:
            return ChannelsLast((channels, height, width))
        case (1, channels, height, width) if min(height, width) > 1:
            return ChannelsFirst((channels, height, width))
        case (1, length, channels):
            return _token_layout(Tokens, length, channels)
        case (length, 1, channels):
            return _token_layout(TokensBeforeImages, length, channels)
    return None


def _token_layout(kind: type[Tokens], length: int, channels: int) -> Layout | None:
    side = math.isqrt(length)
    class_tokens = length - side**2
    if side < 2 or class_tokens > MAX_CLASS_TOKENS:
        return None
    return kind((channels, side, side), class_tokens)
