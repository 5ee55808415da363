"""From a model's settings to a network, and to that network cut at a layer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from torch import nn

from extraction.errors import ExtractionError
from extraction.models import sources
from extraction.models.checkpoints import read_weight_sets
from extraction.models.cut import Cut
from extraction.models.label_files import labels_in, read_labels
from extraction.models.labels import Labels, numbered_or_imagenet_labels
from extraction.models.layer_choice import cut_network
from extraction.models.layers import Layer, survey
from extraction.models.network import Network, Preprocessing, noise_image
from extraction.models.readout import PassRecord, Readout, find_readout
from extraction.models.weights import MisfitError, load_weights
from extraction.settings import Model

MAX_NAME_LENGTH = 200


def load_cut(model: Model) -> Cut:
    return cut_network(load_network(model), model.layer)


def load_network(model: Model) -> Network:
    labels = _given_labels(model)
    if model.weights:
        built = _with_checkpoint(model, Path(model.weights))
    else:
        built = sources.build_module(model.source, model.input_size, pretrained=True)
    name = (model.name or built.name)[:MAX_NAME_LENGTH]
    module = built.module.cpu().float().eval().requires_grad_(False)

    side = model.input_size or built.preprocessing.side
    channels, layers, output, record = _survey(module, name, side)
    mean = _per_channel(model.mean or built.preprocessing.mean, channels)
    std = _per_channel(model.std or built.preprocessing.std, channels)
    network = Network(name, built.weights, module, Preprocessing(side, mean, std), layers)

    label_count = len(labels.names) if labels else None
    is_encoder = model.encoder or (getattr(module, "num_classes", None) == 0 and not labels)
    readout = None if is_encoder else find_readout(output, record, label_count)
    if readout is None:
        if labels and not model.encoder:
            raise ExtractionError(
                f"{name} returns no logits for the {len(labels.names)} labels. "
                "If it is an encoder, leave out --labels."
            )
        return network
    logits = readout.logits_in(output, record)
    if not logits.isfinite().all():
        raise ExtractionError(f"{name} gives logits that are not numbers; its weights are broken.")
    labels = _labels_of(module, readout, logits.shape[1], labels)
    if len(labels.names) != logits.shape[1]:
        outputs = (
            "one output" if readout.positive_class is not None else f"{logits.shape[1]} outputs"
        )
        raise ExtractionError(f"{name} has {outputs}, but there are {len(labels.names)} labels.")
    return replace(network, readout=readout, labels=labels, probe_logits=logits)


def _with_checkpoint(model: Model, path: Path) -> sources.BuiltModule:
    """An architecture that timm and torchvision both have is whichever the checkpoint fits."""
    sets = read_weight_sets(path)
    misfits = []
    for source in sources.readings_of(model.source):
        built = sources.build_module(source, model.input_size, pretrained=False)
        try:
            load_weights(built.module, sets, resize=built.weights != sources.USERS_MODULE)
        except MisfitError as error:
            misfits.append(f"{path} does not fit {built.name}: {error}.")
        except ExtractionError as error:
            raise ExtractionError(f"Cannot load {path}: {error}.") from error
        else:
            return replace(built, name=f"{built.name}-{path.stem}", weights=path.name)
    raise ExtractionError(misfits[0])


def _survey(module: nn.Module, name: str, side: int) -> tuple[int, list[Layer], object, PassRecord]:
    """The channels that it takes, 3 or else 1, its layers, its output, and that pass's record."""
    errors = []
    for channels in (3, 1):
        try:
            with PassRecord() as record:
                layers, output = survey(module, noise_image(channels, side, side))
        except Exception as error:
            errors.append(error)
        else:
            return channels, layers, output, record
    first = next((layer for layer in module.modules() if isinstance(layer, nn.Conv2d)), None)
    wanted = first.in_channels if first else 3
    if wanted not in (1, 3):
        raise ExtractionError(f"{name} takes images of {wanted} channels, and photos have 1 or 3.")
    cause = errors[0 if wanted == 3 else 1]
    raise ExtractionError(
        f"{name} fails on an image of {side} x {side} pixels (see --input-size): "
        + str(cause).partition("\n")[0]
    ) from cause


def _per_channel(values: Sequence[float], channels: int) -> tuple[float, ...]:
    """One value serves red, green and blue, and their mean serves grey."""
    return tuple(values) if len(values) == channels else (fmean(values),) * channels


def _given_labels(model: Model) -> Labels | None:
    if model.labels is None:
        return None
    if isinstance(model.labels, str | Path):
        return read_labels(Path(model.labels))
    try:
        return labels_in(model.labels)
    except ValueError as error:
        raise ExtractionError(f"Cannot read the labels: {error}.") from error


def _labels_of(module: nn.Module, readout: Readout, outputs: int, given: Labels | None) -> Labels:
    if given and readout.positive_class == 0:
        if "," in given.names[0]:  # as synonyms, both classes would get the same sign
            raise ExtractionError(
                f"The one label {given.names[0]!r} may be two; give each on a line of its own, "
                "the class of a high output last."
            )
        return Labels([given.names[0], f"not {given.names[0]}"])
    if given:
        return given
    # A timm model brings them in its config, and one of Hugging Face's in `id2label`.
    own = getattr(module, "pretrained_cfg", {}).get("label_names")
    own = own or getattr(getattr(module, "config", None), "id2label", None)
    if own and len(own) == outputs:
        return labels_in(own)
    return numbered_or_imagenet_labels(outputs)
