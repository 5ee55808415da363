"""From a model's settings to a network, and to that network cut at a layer."""

from pathlib import Path

from torch import Tensor

from extraction.errors import ExtractionError
from extraction.models.checkpoints import load_weights
from extraction.models.convolutional import ConvolutionalCut, choose_layer
from extraction.models.cut import Cut
from extraction.models.labels import Labels, default_labels, read_labels
from extraction.models.layers import survey
from extraction.models.network import Network, Preprocessing, probe_image
from extraction.models.sources import build_module
from extraction.settings import Model

MAX_NAME_LENGTH = 200


def load_cut(model: Model) -> Cut:
    return cut_network(load_network(model), model.layer)


def cut_network(network: Network, layer: str | None) -> Cut:
    """At the named layer, or else the default one. Only here is the kind of network decided."""
    return ConvolutionalCut(network, choose_layer(network, layer))


def load_network(model: Model) -> Network:
    labels = _given_labels(model)
    classes = len(labels.names) if labels and model.weights else None
    built = build_module(model.source, pretrained=not model.weights, classes=classes)
    module, name, weights = built.module, built.name, built.weights
    if model.weights:
        checkpoint = Path(model.weights)
        load_weights(module, checkpoint, built.unused_weights)
        name, weights = f"{name}-{checkpoint.stem}", checkpoint.name
    name = (model.name or name)[:MAX_NAME_LENGTH]
    module.cpu().float().eval().requires_grad_(False)

    side = model.input_size or built.preprocessing.side
    mean = tuple(model.mean or built.preprocessing.mean)
    std = tuple(model.std or built.preprocessing.std)
    try:
        layers, logits = survey(module, probe_image(side))
    except Exception as error:
        raise ExtractionError(f"{name} fails on a {side} x {side} RGB image: {error}") from error
    if not isinstance(logits, Tensor) or logits.ndim != 2:
        raise ExtractionError(f"{name} must return one tensor of logits, (images, classes).")

    outputs = logits.shape[1]
    labels = labels or default_labels(module, outputs)
    if len(labels.names) != outputs:
        raise ExtractionError(
            f"{name} has {outputs} outputs, but there are {len(labels.names)} labels."
        )
    return Network(name, weights, module, Preprocessing(side, mean, std), labels, layers, logits)


def _given_labels(model: Model) -> Labels | None:
    if model.labels is None:
        return None
    if isinstance(model.labels, str | Path):
        return read_labels(Path(model.labels))
    return Labels(list(model.labels))
