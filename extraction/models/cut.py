"""A network cut at a layer: the trunk g maps images to activations, the head f those to logits."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from extraction import onednn
from extraction.errors import ExtractionError
from extraction.models.activations import Activations
from extraction.models.hooks import FromLayer, UpToLayer
from extraction.models.layers import Layer
from extraction.models.layouts import ChannelsFirst
from extraction.models.network import Network
from extraction.models.tracing import trace_from_layer

# A layer such as `conv2+relu` gets its ReLU a second time in the head. This keeps its zeros
# above the kink, where their gradient would be lost.
ABOVE_THE_KINK = 1e-20
SIDE_STEP = 32  # patches' sides round to this, so that batches of one shape form


@dataclass(frozen=True, eq=False)
class Cut:
    """Methods and measures see a grid and any class tokens, whatever the kind of network."""

    network: Network
    layer: Layer

    @property
    def grid_shape(self) -> tuple[int, int, int]:
        """(d, h, w), for an image of the network's input size."""
        return self.layer.shape

    @property
    def token_count(self) -> int:
        return self.layer.layout.token_count

    @property
    def channels(self) -> int:
        return self.grid_shape[0]

    @property
    def is_signed(self) -> bool:
        return not self.layer.non_negative

    @property
    def head_floats(self) -> int:
        """About how many numbers the head computes for one image."""
        return sum(math.prod(layer.shape) for layer in [self.layer, *self._later_layers])

    def activations(self, images: Tensor) -> Activations:
        """From the module as it is. The engine's faster trunk is checked against this."""
        trunk = UpToLayer(self.network.module, self.layer)
        try:
            with torch.inference_mode():
                return self.layer.layout.to_activations(trunk.forward(images))
        finally:
            trunk.release()

    @cached_property
    def smallest_side(self) -> int | None:
        """That the trunk takes, in steps of 32. None if it takes its own input size alone."""
        for side in range(SIDE_STEP, self.network.side, SIDE_STEP):
            if self._accepts(side, side) and self._accepts(side, side + SIDE_STEP):
                return side
        return None

    def follows_the_image(self) -> bool:
        """Whether a change to the image's top right quarter changes that of the grid most.

        Only shapes tell that an output is a grid of tokens, and they can mislead.
        """
        if isinstance(self.layer.layout, ChannelsFirst):
            return True
        image = self.network.probe_image()
        half = self.network.side // 2
        image[..., :half, half:] = 0
        change = (self.activations(image).grid - self._probe.grid)[0].norm(dim=0)
        cells = len(change) // 2
        top, bottom = change[:cells], change[-cells:]
        others = (top[:, :cells], bottom[:, :cells], bottom[:, -cells:])
        return all(top[:, -cells:].median() > other.median() for other in others)

    def decides_the_logits(self) -> bool:
        """Whether its grid can move the logits, and no connection bypasses the layer."""
        head = FromLayer(self.network.module, self.layer, self.network.probe_image().shape[1:])
        with suppress(Exception), torch.no_grad():  # the user's code can fail in any way
            logits = self.run_head(head, self._probe)
            if logits_agree(logits, self.network.probe_logits):
                return not torch.equal(self.run_head(head, self._probe.blank()), logits)
        return False

    def head(self) -> nn.Module:
        """f on the CPU, for `run_head`. Its first call traces, so no other thread may use torch."""
        self.network.require_head()
        name = self.layer.name
        if self._checked_head is None:
            problem = (
                f"The logits do not follow from layer {name} alone, since a connection bypasses it"
            )
            others = self._later_layers
        elif self._head_ignores_the_grid(self._checked_head):
            problem = f"The head reads only the class token of layer {name}, and not its patches"
            others = self.network.layers[: self.network.layers.index(self.layer)][::-1]
        else:
            return self._checked_head
        problem += ", so it cannot explain them." if self._checked_head is None else "."
        for layer in others:
            if (layer.non_negative or self.is_signed) and Cut(
                self.network, layer
            ).decides_the_logits():
                raise ExtractionError(f"{problem} Layer {layer.name} will do.")
        raise ExtractionError(problem)

    def run_head(self, head: nn.Module, activations: Activations) -> Tensor:
        """Logits, (n, classes), from `head()` or a copy of it on another device."""
        lift = ABOVE_THE_KINK if self.layer.rectified else 0.0
        # The sum is also a copy, which the head may overwrite.
        output = self.layer.layout.to_output(activations) + lift
        with onednn.DenseLayers():
            return self.network.require_head().logits(head, output)

    @property
    def _later_layers(self) -> list[Layer]:
        layers = self.network.layers
        return layers[layers.index(self.layer) + 1 :]

    @cached_property
    def _probe(self) -> Activations:
        return self.activations(self.network.probe_image())

    def _accepts(self, height: int, width: int) -> bool:
        with suppress(Exception):  # the user's code can fail in any way
            return bool(self.activations(self.network.probe_image(height, width)).grid.numel())
        return False

    def _head_ignores_the_grid(self, head: nn.Module) -> bool:
        if not self.token_count:
            return False
        with torch.no_grad():
            blank = self.run_head(head, self._probe.blank())
            return torch.equal(blank, self.run_head(head, self._probe))

    @cached_property
    def _checked_head(self) -> nn.Module | None:
        """The first candidate that gives the network's own logits, for a batch of two."""
        activations = Activations.concatenate([self._probe, self._probe])
        expected = self.network.probe_logits.expand(2, -1)
        for head in self._head_candidates():
            with suppress(Exception), torch.no_grad():  # the user's code can fail in any way
                if logits_agree(self.run_head(head, activations), expected):
                    return head
        return None

    def _head_candidates(self) -> Iterator[nn.Module]:
        """The fastest first."""
        with suppress(Exception):  # tracing runs the user's code on stand-ins for tensors
            yield trace_from_layer(self.network.module, self.layer)
        module = copy.deepcopy(self.network.module)
        image_shape = self.network.probe_image().shape[1:]
        yield FromLayer(module, self.layer, image_shape)
        yield FromLayer(module, self.layer, image_shape, whole_batch=True)


def logits_agree(logits: Tensor, expected: Tensor) -> bool:
    if logits.shape != expected.shape:
        return False
    # Rounding is relative to what a logit was summed from, so one near zero gets more room.
    tolerance = 1e-4 * expected.norm(dim=1) + 1e-6
    return bool(((logits - expected).norm(dim=1) <= tolerance).all())
