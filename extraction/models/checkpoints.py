"""Reading sets of weights from a file, never by running pickled code."""

import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from extraction.errors import ExtractionError
from extraction.models.inert import Inert
from extraction.models.old_checkpoints import read_old_checkpoint

Weights = dict[str, Tensor]

MAX_DEPTH = 4  # of the dictionaries round the weights
LAST_SAFE_PROTOCOL = 3  # of pickle, that torch reads with `weights_only`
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


def _inert_dictionary(*arguments: object) -> OrderedDict[object, object]:
    """For a class that is filled like a dictionary, which torch allows of no other type."""
    return OrderedDict()


def read_weight_sets(path: Path) -> dict[str, Weights]:
    """Each dictionary of tensors in the file, by the keys that lead to it."""
    if kind := OTHER_FORMATS.get(path.suffix.lower()):
        raise ExtractionError(f"{path} is {kind}, and no PyTorch checkpoint.")
    if path.is_dir():
        raise ExtractionError(f"{path} is a folder; give the file of weights that is in it.")
    if not path.is_file():
        raise ExtractionError(f"{path} is not a file.")
    try:
        sets = dict(_weight_sets(_load(path), ()))
    except ExtractionError:
        raise
    except Exception as error:
        # torch's own message advises running the file's code.
        reason = re.search(r"(Unsupported|Trying to|Can only) .*", str(error))
        cause = reason[0].partition(". ")[0] if reason else str(error).partition("\n")[0]
        cause = cause[:200] or "it is empty or cut short"
        raise ExtractionError(f"{path} cannot be read as a checkpoint: {cause}") from error
    if not sets:
        raise ExtractionError(f"{path} holds no weights.")
    return sets


def without_wrappers(name: str) -> str:
    """A weight's name without what DataParallel, torch.compile and FSDP add to it."""
    return WRAPPERS.sub("", name)


def _load(path: Path) -> object:
    if path.suffix.lower() == ".safetensors":
        return safetensors.torch.load_file(path)
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            _check_protocol(path, file.peek())
            return read_old_checkpoint(file)
    stand_ins = {name: type(name, (Inert,), {}) for name in _classes_in(path)}
    while True:
        try:
            with torch.serialization.safe_globals(
                [(kind, name) for name, kind in stand_ins.items()]
            ):
                return torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            # Only torch's refusal tells which classes are filled like dictionaries.
            filled = [name for name, kind in stand_ins.items() if f"got {kind}" in str(error)]
            if not filled or not issubclass(stand_ins[filled[0]], Inert):
                raise
            stand_ins[filled[0]] = type(filled[0], (), {"__new__": _inert_dictionary})


def _classes_in(path: Path) -> Iterable[str]:
    """The classes and functions that its pickle names."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith("/constants.pkl"):
                raise ExtractionError(
                    f"{path} is a TorchScript program, which cannot be cut at a layer; "
                    "save the model's state_dict() instead."
                )
            if name.endswith("/data.pkl"):
                with archive.open(name) as content:
                    _check_protocol(path, content.read(2))
    return torch.serialization.get_unsafe_globals_in_checkpoint(path)


def _check_protocol(path: Path, start: bytes) -> None:
    if not start.startswith(pickle.PROTO):
        raise ExtractionError(f"{path} is not a file that torch.save writes by default.")
    if start[1] > LAST_SAFE_PROTOCOL:
        raise ExtractionError(
            f"{path} was saved with pickle protocol {start[1]}, which PyTorch cannot read without "
            "running its code; save it with torch.save and no pickle_protocol."
        )


def _weight_sets(content: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Weights]]:
    if isinstance(content, Inert):  # a module, or an object that holds one, as fastai's Learner
        content = dict(_weights_of_module(content, "")) or content.state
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
    state = module.state if isinstance(module, Inert) else None
    if not isinstance(state, dict) or "_modules" not in state:
        return
    unsaved = state.get("_non_persistent_buffers_set", ())
    for name, tensor in {**state["_parameters"], **state["_buffers"]}.items():
        if tensor is not None and name not in unsaved:
            yield prefix + name, tensor
    for name, child in state["_modules"].items():
        yield from _weights_of_module(child, f"{prefix}{name}.")
