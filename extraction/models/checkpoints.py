"""Reading sets of weights from a file, never by running pickled code."""

import re
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from extraction.errors import ExtractionError

Weights = dict[str, Tensor]

MAX_DEPTH = 4  # of the dictionaries round the weights
WRAPPERS = re.compile(
    r"(?<![^.])(module|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\."
)
OTHER_FORMATS = {
    ".onnx": "an ONNX graph",
    ".h5": "a Keras model",
    ".keras": "a Keras model",
    ".pb": "a TensorFlow graph",
    ".tflite": "a TensorFlow Lite model",
    ".npz": "a NumPy archive",
    ".msgpack": "a Flax checkpoint",
    ".pt2": "an exported program",
}


class _Inert(list[object]):
    """Stands for any object that a checkpoint holds besides tensors, and only keeps its state."""

    state: object = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


def _inert_dictionary(*arguments: object) -> OrderedDict[object, object]:
    """For a class that is filled like a dictionary, which torch allows of no other type."""
    return OrderedDict()


def read_weight_sets(path: Path) -> dict[str, Weights]:
    """Each dictionary of tensors in the file, by the keys that lead to it."""
    if kind := OTHER_FORMATS.get(path.suffix.lower()):
        raise ExtractionError(f"{path} is {kind}, and no PyTorch checkpoint.")
    if not path.is_file():
        raise ExtractionError(f"{path} is not a file.")
    if _is_torchscript(path):
        raise ExtractionError(
            f"{path} is a TorchScript program, which cannot be cut at a layer; "
            "save the model's state_dict() instead."
        )
    try:
        sets = dict(_weight_sets(_load(path), ()))
    except Exception as error:
        # torch's own message advises running the file's code.
        reason = re.search(r"(Unsupported|Trying to|Can only) .*", str(error))
        cause = reason[0].partition(". ")[0] if reason else str(error).partition("\n")[0]
        raise ExtractionError(f"{path} cannot be read as a checkpoint: {cause[:200]}") from error
    if not sets:
        raise ExtractionError(f"{path} holds no weights.")
    return sets


def without_wrappers(name: str) -> str:
    """A weight's name without what DataParallel, torch.compile and FSDP add to it."""
    return WRAPPERS.sub("", name)


def _is_torchscript(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def _load(path: Path) -> object:
    if path.suffix.lower() == ".safetensors":
        return safetensors.torch.load_file(path)
    is_current_format = zipfile.is_zipfile(path)
    foreign = (
        torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_current_format else []
    )
    with torch.serialization.safe_globals([_stand_in(name) for name in foreign]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _stand_in(name: str) -> tuple[Any, str]:
    class_name = name.rpartition(".")[2]
    is_dictionary = class_name.lower().endswith(("dict", "cfgnode", "munch"))
    if is_dictionary and not name.startswith("torch.nn."):
        return type(class_name, (), {"__new__": _inert_dictionary}), name
    return _Inert, name


def _weight_sets(content: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Weights]]:
    if isinstance(content, _Inert):
        content = dict(_weights_of_module(content, ""))
    if isinstance(content, Tensor) and not keys:
        content = {"": content}
    if isinstance(content, tuple | list):
        content = dict(enumerate(content))
    if not isinstance(content, Mapping) or len(keys) > MAX_DEPTH:
        return
    weights = {
        without_wrappers(name): value
        for name, value in content.items()
        if isinstance(name, str) and isinstance(value, Tensor)
    }
    if weights:
        yield "/".join(keys), weights
    for key, value in content.items():
        yield from _weight_sets(value, (*keys, str(key)))


def _weights_of_module(module: object, prefix: str) -> Iterator[tuple[str, Tensor]]:
    """The state dict of a module that was pickled whole."""
    state = module.state if isinstance(module, _Inert) else None
    if not isinstance(state, dict) or "_modules" not in state:
        return
    unsaved = state.get("_non_persistent_buffers_set", ())
    for name, tensor in {**state["_parameters"], **state["_buffers"]}.items():
        if tensor is not None and name not in unsaved:
            yield prefix + name, tensor
    for name, child in state["_modules"].items():
        yield from _weights_of_module(child, f"{prefix}{name}.")
