"""Where a network is cut: at a named layer, or at the default one."""

import difflib

from torch import nn

from extraction.errors import ExtractionError
from extraction.models.cut import Cut
from extraction.models.layers import Layer
from extraction.models.layouts import ChannelsFirst
from extraction.models.network import Network


def cut_network(network: Network, name: str | None) -> Cut:
    if not network.layers:
        raise ExtractionError(
            f"No layer of {network.name} gives feature maps or a square grid of tokens."
        )
    if name is None:
        return _default_cut(network)
    cut = Cut(network, _named_layer(network.layers, name))
    if not cut.follows_the_image():
        raise ExtractionError(
            f"The tokens of layer {name} do not lie row by row as the image does, so they "
            "give no maps."
        )
    return cut


def _named_layer(layers: list[Layer], name: str) -> Layer:
    by_name = {layer.name: layer for layer in layers}
    # DataParallel is unwrapped, but its layers may be named as they are within it.
    layer = by_name.get(name) or by_name.get(name.removeprefix("module."))
    if layer is None:
        close = ", ".join(difflib.get_close_matches(name, by_name, n=5, cutoff=0))
        raise ExtractionError(
            f"No layer {name!r} gives feature maps. The nearest names are: {close}. "
            "`python -m extraction layers` lists them all."
        )
    return layer


def _default_cut(network: Network) -> Cut:
    """After the last convolution's ReLU, or else at the last layer that decides the logits.

    A ViT's head reads the class token alone, so there it is the input of the last attention.
    """
    if layer := _after_last_relu(network):
        return Cut(network, layer)
    for layer in reversed(network.layers):
        cut = Cut(network, layer)
        if (not network.has_head or cut.decides_the_logits()) and cut.follows_the_image():
            return cut
    raise ExtractionError(
        f"The logits of {network.name} follow from no one layer, so there is no default. "
        "Choose one with --layer; `python -m extraction layers` lists them."
    )


def _after_last_relu(network: Network) -> Layer | None:
    """The outermost such block that ends after the last convolution and before any pooling."""
    layers = [layer for layer in network.layers if isinstance(layer.layout, ChannelsFirst)]
    convolutions = [
        index
        for index, layer in enumerate(layers)
        if isinstance(network.module.get_submodule(layer.module_name), nn.Conv2d)
    ]
    from_last = layers[max(convolutions, default=0) :]
    rectified = [
        layer
        for layer in from_last
        if layer.non_negative and layer.shape[1:] == from_last[0].shape[1:]
    ]
    return rectified[-1] if rectified else None
