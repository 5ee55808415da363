"""The cut of a convolutional network, at feature maps that are never negative."""

import difflib

from torch import Tensor, nn

from extraction.errors import ExtractionError
from extraction.models.activations import Activations
from extraction.models.cut import Cut
from extraction.models.layers import Layer
from extraction.models.network import Network


class ConvolutionalCut(Cut):
    """The layer's output is the grid."""

    @property
    def grid_shape(self) -> tuple[int, ...]:
        return self.layer.shape

    @property
    def token_count(self) -> int:
        return 0

    def to_activations(self, output: Tensor) -> Activations:
        return Activations.without_tokens(output)

    def to_output(self, activations: Activations) -> Tensor:
        return activations.grid


def choose_layer(network: Network, name: str | None) -> Layer:
    """The layer called `name`, or else the last convolution's, after its ReLU."""
    layers = network.layers
    if not layers:
        raise ExtractionError("This network has no layer that gives feature maps; is it a CNN?")
    layer = _last_convolution(network) if name is None else _named_layer(layers, name)
    if layer.non_negative:
        return layer
    position = layers.index(layer)
    later_then_earlier = [*layers[position:], *reversed(layers[:position])]
    usable = [other for other in later_then_earlier if other.non_negative]
    advice = f"Layer {usable[0].name} will do." if usable else "No layer of this network will do."
    raise ExtractionError(
        f"Layer {layer.name} has negative activations, which NMF cannot factorise. {advice}"
    )


def _named_layer(layers: list[Layer], name: str) -> Layer:
    by_name = {layer.name: layer for layer in layers}
    if name not in by_name:
        close = ", ".join(difflib.get_close_matches(name, by_name, n=5, cutoff=0))
        raise ExtractionError(
            f"No layer {name!r} gives feature maps. The nearest names are: {close}. "
            "`python -m extraction layers` lists them all."
        )
    return by_name[name]


def _last_convolution(network: Network) -> Layer:
    """The outermost block that ends after the last convolution and before any pooling."""
    layers = network.layers
    convolutions = [
        index
        for index, layer in enumerate(layers)
        if isinstance(network.module.get_submodule(layer.module_name), nn.Conv2d)
    ]
    last = max(convolutions, default=0)
    unpooled = [layer for layer in layers[last:] if layer.shape[1:] == layers[last].shape[1:]]
    non_negative = [layer for layer in unpooled if layer.non_negative]
    return non_negative[-1] if non_negative else unpooled[-1]
