"""A network cut at a layer: the trunk g maps images to activations, the head f those to logits."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor, nn

from extraction import onednn
from extraction.errors import ExtractionError
from extraction.models.activations import Activations
from extraction.models.hooks import FromLayer, UpToLayer
from extraction.models.layers import Layer
from extraction.models.network import Network, probe_image
from extraction.models.tracing import trace_from_layer

# A layer such as `conv2+relu` gets its ReLU a second time in the head. This keeps its zeros
# above the kink, where their gradient would be lost.
ABOVE_THE_KINK = 1e-20


@dataclass(frozen=True, eq=False)
class Cut(ABC):
    """A kind of network says how its layer's output is laid out. Nothing else needs to know."""

    network: Network
    layer: Layer

    @property
    @abstractmethod
    def grid_shape(self) -> tuple[int, ...]:
        """(d, h, w), for an image of the network's input size."""

    @property
    @abstractmethod
    def token_count(self) -> int:
        """How many tokens stand beside the grid."""

    @abstractmethod
    def to_activations(self, output: Tensor) -> Activations:
        """From the layer's output."""

    @abstractmethod
    def to_output(self, activations: Activations) -> Tensor:
        """The inverse of `to_activations`."""

    @property
    def channels(self) -> int:
        return self.grid_shape[0]

    @property
    def head_floats(self) -> int:
        """About how many numbers the head computes for one image."""
        return sum(math.prod(layer.shape) for layer in [self.layer, *self._later_layers])

    def layer_output(self, images: Tensor) -> Tensor:
        """From the module as it is. The engine's faster trunk is checked against this."""
        trunk = UpToLayer(self.network.module, self.layer)
        try:
            with torch.inference_mode():
                return trunk.forward(images)
        finally:
            trunk.release()

    def accepts(self, side: int) -> bool:
        """Whether the trunk leaves anything of an image this small."""
        try:
            self.layer_output(probe_image(side))
        except (RuntimeError, AssertionError, ValueError):
            return False
        return True

    def head(self) -> nn.Module:
        """f on the CPU, for `run_head`. Its first call traces, so no other thread may use torch."""
        if self._checked_head is not None:
            return self._checked_head
        problem = (
            f"The logits do not follow from layer {self.layer.name} alone, since a connection "
            "bypasses it, so it cannot explain them."
        )
        for layer in self._later_layers:
            if layer.non_negative and replace(self, layer=layer)._checked_head is not None:
                raise ExtractionError(f"{problem} Layer {layer.name} will do.")
        raise ExtractionError(problem)

    def run_head(self, head: nn.Module, activations: Activations) -> Tensor:
        """Logits, (n, classes), from `head()` or a copy of it on another device."""
        lift = ABOVE_THE_KINK if self.layer.rectified else 0.0
        output = self.to_output(activations) + lift  # also a copy, which the head may overwrite
        with onednn.DenseLayers():
            logits: Tensor = head(output)
        return logits

    @property
    def _later_layers(self) -> list[Layer]:
        layers = self.network.layers
        return layers[layers.index(self.layer) + 1 :]

    @cached_property
    def _checked_head(self) -> nn.Module | None:
        """The first candidate that gives the network's own logits, for a batch of two."""
        output = self.layer_output(probe_image(self.network.side))
        activations = self.to_activations(torch.cat([output, output]))
        expected = self.network.probe_logits.expand(2, -1)
        for head in self._head_candidates():
            with suppress(Exception), torch.no_grad():  # the user's code can fail in any way
                if logits_agree(self.run_head(head, activations), expected):
                    return head
        return None

    def _head_candidates(self) -> Iterator[nn.Module]:
        with suppress(Exception):  # tracing runs the user's code on stand-ins for tensors
            yield trace_from_layer(self.network.module, self.layer)
        yield FromLayer(copy.deepcopy(self.network.module), self.layer, self.network.side)


def logits_agree(logits: Tensor, expected: Tensor) -> bool:
    if logits.shape != expected.shape:
        return False
    return bool(((logits - expected).norm(dim=1) <= 1e-4 * expected.norm(dim=1)).all())
