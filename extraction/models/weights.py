"""Fitting a checkpoint's weights into a module: all of them, or a sentence on what is amiss."""

import re
from collections.abc import Mapping

import torch
from torch import nn

from extraction.errors import ExtractionError
from extraction.models.checkpoints import Weights, without_wrappers

# What training keeps beside a network's own weights.
TRAINING_ONLY = re.compile(
    r"(^|[._/])(aux\w*|head_aux|ema|averaged|swa|loss\w*|criterion|metrics?|acc|accuracy)($|[._/])",
    re.IGNORECASE,
)
# What a module makes for itself, and some releases of its library save; and the counters that
# torch's AveragedModel and the profiler thop leave.
DERIVED = (
    *("num_batches_tracked", "relative_position_index", "attn_mask", "position_ids"),
    *("n_averaged", "total_ops", "total_params"),
)


class MisfitError(ExtractionError):
    """The checkpoint is of another architecture."""


def load_weights(module: nn.Module, sets: Mapping[str, Weights], resize: bool) -> None:
    """With `resize`, the classifier and the first convolution take the checkpoint's sizes."""
    place, weights = _the_networks_set(module, sets)
    if resize:
        _take_sizes(module, weights)
    state = module.state_dict()  # it carries the versions that some modules ask for
    names = {without_wrappers(name): name for name in state}
    for name in _needed(module):
        if name not in weights:
            raise MisfitError(f"it lacks {name}")
        if weights[name].shape != state[names[name]].shape:
            raise MisfitError(
                f"its {name} has the shape {tuple(weights[name].shape)}, "
                f"and the model's {tuple(state[names[name]].shape)}"
            )
    for name, tensor in weights.items():
        if name in names and not name.endswith(DERIVED):
            state[names[name]] = tensor
        elif not name.endswith(DERIVED) and not TRAINING_ONLY.search(name):
            raise MisfitError(f"the model has no place for {place}{name}")
    module.load_state_dict(state)


def _needed(module: nn.Module) -> list[str]:
    return [without_wrappers(name) for name in module.state_dict() if not name.endswith(DERIVED)]


def _the_networks_set(module: nn.Module, sets: Mapping[str, Weights]) -> tuple[str, Weights]:
    """The set, and the prefix within it, that has most of the module's names.

    Lightning's are under `state_dict` and a prefix such as `model.`. A moving average of the
    weights is taken only if the trained ones are not there.
    """
    needed = _needed(module)
    anchors = needed[:1] + needed[len(needed) // 2 :][:1]
    choices = {}
    for key, weights in sets.items():
        prefixes = {
            name.removesuffix(anchor)
            for name in weights
            for anchor in anchors
            if name == anchor or name.endswith(f".{anchor}")
        }
        for prefix in sorted(prefixes):
            choices[key, prefix] = sum(prefix + name in weights for name in needed)
    if not choices:
        largest = max(sets.values(), key=len)
        raise MisfitError(
            f"its weights have names such as {next(iter(largest))}, "
            f"and the model's such as {next(iter(needed), 'none')}"
        )
    best = [choice for choice, count in choices.items() if count == max(choices.values())]
    best = [choice for choice in best if not TRAINING_ONLY.search("/".join(choice))] or best
    found = [_without_prefix(sets[key], prefix) for key, prefix in best]
    if not all(_are_equal(other, found[0], needed) for other in found):
        listed = " and ".join("/".join(filter(None, choice)).rstrip(".") for choice in best)
        raise ExtractionError(f"it holds several networks, {listed}; save the one that you mean")
    key, prefix = best[0]
    copies = tuple(other for other_key, other in choices if other_key == key)
    for name in sets[key]:
        # Such as a Lightning module's own classifier, without which the logits would be wrong.
        if not (name.startswith(copies) or name.endswith(DERIVED) or TRAINING_ONLY.search(name)):
            raise MisfitError(f"the model has no place for {name}")
    return prefix, found[0]


def _without_prefix(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def _are_equal(first: Weights, second: Weights, names: list[str]) -> bool:
    shared = [name for name in names if name in first and name in second]
    return all(torch.equal(first[name], second[name]) for name in shared)


def _take_sizes(module: nn.Module, weights: Weights) -> None:
    """A named architecture gets the checkpoint's number of classes, or no head, and grey input."""
    layers = {
        name: layer
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Conv2d | nn.Linear)
    }
    (first_name, first), *_, (last_name, last) = layers.items()
    if hasattr(module, "reset_classifier"):  # timm's, which knows of second heads too
        if f"{last_name}.weight" in weights:
            _resize_heads(layers, weights, len(last.weight))
        elif not any(name.startswith(("fc", "head", "classifier")) for name in weights):
            module.reset_classifier(0)  # type: ignore[operator]
    else:
        _resize_heads(layers, weights, len(last.weight))
    saved = weights.get(f"{first_name}.weight")
    if isinstance(first, nn.Conv2d) and saved is not None and saved.shape[1:2] == (1,):
        first.in_channels = 1
        first.weight = nn.Parameter(first.weight[:, :1].clone())


def _resize_heads(
    layers: Mapping[str, nn.Conv2d | nn.Linear], weights: Weights, classes: int
) -> None:
    for name, layer in layers.items():
        saved = weights.get(f"{name}.weight")
        if (
            saved is None
            or len(layer.weight) != classes
            or saved.shape[1:] != layer.weight.shape[1:]
        ):
            continue
        layer.weight = nn.Parameter(torch.empty(saved.shape))
        if layer.bias is not None:
            layer.bias = nn.Parameter(torch.empty(len(saved)))
        if isinstance(layer, nn.Linear):
            layer.out_features = len(saved)
        else:
            layer.out_channels = len(saved)
