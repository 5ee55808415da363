"""Where a module comes from: timm, torchvision, or the user's own code."""

import copy
import pkgutil
from dataclasses import dataclass, replace
from pathlib import Path

import timm
import torch
from msgspec import structs
from torch import nn

from extraction.errors import ExtractionError
from extraction.models import hub, torchvision_zoo
from extraction.models.checkpoints import OTHER_FORMATS
from extraction.models.network import IMAGENET, Preprocessing
from extraction.user_code import module_in

SHORT_NAMES = {
    "resnet50": "resnet50.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "inception_v3": "inception_v3.tv_in1k",
    "resnet18": "resnet18.a1_in1k",
}
TIMM_PREFIXES = ("hf-hub:", "local-dir:")
USERS_MODULE = "the user's module"
CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".tar", *OTHER_FORMATS)
MAX_ENCODER_SIDE = 384


@dataclass(frozen=True)
class BuiltModule:
    module: nn.Module
    name: str  # what bundles call it
    weights: str  # where they came from
    preprocessing: Preprocessing


def build_module(source: str | nn.Module, side: int | None, pretrained: bool) -> BuiltModule:
    """A timm transformer is fitted to inputs of that `side`."""
    built = _build(source, pretrained)
    module, own_side = built.module, built.preprocessing.side
    is_fixed = getattr(module, "pretrained_cfg", {}).get("fixed_input_size")
    if not is_fixed or not hasattr(module, "set_input_size"):
        return built
    # DINOv2 comes at 518 pixels, but its authors evaluate it at 224, for a seventh of the work.
    if not side and pretrained and module.num_classes == 0 and own_side > MAX_ENCODER_SIDE:
        side = IMAGENET.side
    if side in (None, own_side):
        return built
    module.set_input_size(img_size=(side, side))  # type: ignore[operator]
    return replace(built, preprocessing=structs.replace(built.preprocessing, side=side))


def readings_of(source: str | nn.Module) -> list[str | nn.Module]:
    """The source itself, and then torchvision's architecture of the same name, if there is one."""
    if isinstance(source, str) and not _means_torchvision(source) and torchvision_zoo.find(source):
        return [source, torchvision_zoo.PREFIX + source]
    return [source]


def _build(source: str | nn.Module, pretrained: bool) -> BuiltModule:
    if isinstance(source, nn.Module):
        return _from_module(copy.deepcopy(source), type(source).__name__)
    if source.lower().endswith(CHECKPOINT_SUFFIXES):
        raise ExtractionError(
            f"{source} is a file, and --model takes the architecture, by name or as "
            "FILE.py:FUNCTION; give a PyTorch checkpoint with --weights."
        )
    if _means_torchvision(source):
        return _from_torchvision(source, pretrained)
    if ":" in source and not source.startswith(TIMM_PREFIXES):
        return _from_factory(source)
    return _from_timm(source, pretrained)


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


def _from_timm(name: str, pretrained: bool) -> BuiltModule:
    full_name = SHORT_NAMES.get(name, name)
    try:
        module = hub.create_model(full_name, pretrained)
    except Exception as error:
        raise ExtractionError(
            f"Cannot load the model {name!r}: {error}\nGive one of {', '.join(SHORT_NAMES)}, "
            "a timm name, torchvision:NAME, or FILE.py:FUNCTION. timm's weights are downloaded "
            "from huggingface.co once."
        ) from error
    short_names = {full: short for short, full in SHORT_NAMES.items()}
    short_name = short_names.get(full_name, full_name)
    return BuiltModule(module, short_name, full_name, _preprocessing_of(module))


def _from_torchvision(name: str, pretrained: bool) -> BuiltModule:
    entry = torchvision_zoo.require(name)
    if pretrained:
        return BuiltModule(entry.build_pretrained(), entry.name, entry.name, entry.preprocessing)
    short_name = torchvision_zoo.PREFIX + entry.architecture
    return BuiltModule(entry.build_untrained(), short_name, entry.name, entry.preprocessing)


def _from_factory(source: str) -> BuiltModule:
    place, _, function = source.rpartition(":")
    try:
        if place.endswith(".py"):
            factory = getattr(module_in(Path(place)), function)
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
    return _from_module(module, f"{Path(place).name.removesuffix('.py')}.{function}")


def _from_module(module: nn.Module, name: str) -> BuiltModule:
    module = getattr(module, "_orig_mod", module)  # from torch.compile
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    return BuiltModule(module, name, USERS_MODULE, _preprocessing_of(module))


def _preprocessing_of(module: nn.Module) -> Preprocessing:
    """A timm module carries its own, also when the user's code made it."""
    config = getattr(module, "pretrained_cfg", {})
    return Preprocessing(
        side=config["input_size"][-1] if "input_size" in config else IMAGENET.side,
        mean=tuple(config.get("mean", IMAGENET.mean)),
        std=tuple(config.get("std", IMAGENET.std)),
    )
