"""Where a module comes from: timm, torchvision, or the user's own code."""

import copy
import pkgutil
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path

import timm
import torch
from torch import nn

from extraction.errors import ExtractionError
from extraction.models import torchvision_zoo
from extraction.models.network import IMAGENET, Preprocessing

SHORT_NAMES = {
    "resnet50": "resnet50.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "inception_v3": "inception_v3.tv_in1k",
    "resnet18": "resnet18.a1_in1k",
}
TIMM_PREFIXES = ("hf-hub:", "local-dir:")
USERS_MODULE = "the user's module"


@dataclass(frozen=True)
class BuiltModule:
    module: nn.Module
    name: str  # what bundles call it
    weights: str  # where they came from
    preprocessing: Preprocessing
    unused_weights: tuple[str, ...] = ()  # prefixes of what its checkpoints may hold besides


def build_module(source: str | nn.Module, pretrained: bool, classes: int | None) -> BuiltModule:
    """`classes` sets the number of outputs of a named architecture that is not `pretrained`."""
    if isinstance(source, nn.Module):
        module = copy.deepcopy(source)
        return BuiltModule(module, type(module).__name__, USERS_MODULE, _preprocessing_of(module))
    if _means_torchvision(source):
        return _from_torchvision(source, pretrained, classes)
    if ":" in source and not source.startswith(TIMM_PREFIXES):
        return _from_factory(source)
    return _from_timm(source, pretrained, classes)


def is_published(name: str) -> bool:
    """Whether timm or torchvision lists it. Such a name cannot make anyone's code run."""
    in_timm = name in {*SHORT_NAMES, *timm.list_models(), *timm.list_pretrained()}
    return in_timm or torchvision_zoo.find(name) is not None


def _means_torchvision(name: str) -> bool:
    """An architecture that both libraries have means timm's, unless its weights are named."""
    if name.startswith(torchvision_zoo.PREFIX):
        return True
    is_timms = timm.is_model(name) and "." not in name
    return not is_timms and torchvision_zoo.find(name) is not None


def _from_timm(name: str, pretrained: bool, classes: int | None) -> BuiltModule:
    full_name = SHORT_NAMES.get(name, name)
    try:
        module = timm.create_model(full_name, pretrained=pretrained, num_classes=classes)
    except Exception as error:
        raise ExtractionError(
            f"Cannot load the model {name!r}: {error}\nGive one of {', '.join(SHORT_NAMES)}, "
            "a timm name, torchvision:NAME, or FILE.py:FUNCTION. timm's weights are downloaded "
            "from huggingface.co once."
        ) from error
    short_names = {full: short for short, full in SHORT_NAMES.items()}
    short_name = short_names.get(full_name, full_name)
    return BuiltModule(module, short_name, full_name, _preprocessing_of(module))


def _from_torchvision(name: str, pretrained: bool, classes: int | None) -> BuiltModule:
    entry = torchvision_zoo.require(name)
    if pretrained:
        return BuiltModule(entry.build_pretrained(), entry.name, entry.name, entry.preprocessing)
    return BuiltModule(
        entry.build_untrained(classes),
        torchvision_zoo.PREFIX + entry.architecture,
        entry.name,
        entry.preprocessing,
        torchvision_zoo.AUXILIARY_HEADS.get(entry.architecture, ()),
    )


def _from_factory(source: str) -> BuiltModule:
    place, _, function = source.rpartition(":")
    try:
        if place.endswith(".py"):
            sys.path.append(str(Path(place).resolve().parent))  # for the files beside it
            factory = runpy.run_path(place)[function]
        else:
            factory = pkgutil.resolve_name(source)
        # A factory that leaves some weights random must still give the same network each time.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            module = factory()
    except Exception as error:
        raise ExtractionError(f"Cannot build {source}: {type(error).__name__}: {error}") from error
    if not isinstance(module, nn.Module):
        raise ExtractionError(f"{source} must return a torch.nn.Module.")
    name = f"{Path(place).name.removesuffix('.py')}.{function}"
    return BuiltModule(module, name, USERS_MODULE, _preprocessing_of(module))


def _preprocessing_of(module: nn.Module) -> Preprocessing:
    """A timm module carries its own, also when the user's code made it."""
    config = getattr(module, "pretrained_cfg", {})
    return Preprocessing(
        side=config["input_size"][-1] if "input_size" in config else IMAGENET.side,
        mean=tuple(config.get("mean", IMAGENET.mean)),
        std=tuple(config.get("std", IMAGENET.std)),
    )
