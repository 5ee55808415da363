"""The format before PyTorch 1.6, which `torch.load` now reads only by running its code.

Many published weights have it. It is five pickles: three of a header, the content, and the keys of
its storages. Then comes each storage, as its length and its bytes.
"""

import os
import pickle
from collections import OrderedDict
from io import BufferedReader
from typing import Any

import torch
from torch import Tensor

from extraction.models.inert import Inert

LENGTH_BYTES = 8
STORAGE_TYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def read_old_checkpoint(file: BufferedReader) -> object:
    storages: dict[str, Tensor] = {}

    def next_pickle() -> Any:
        return _Unpickler(file, storages).load()

    if next_pickle() != torch.serialization.MAGIC_NUMBER:
        raise ValueError("it is a pickle, but not one of torch.save")
    _version, _system, content, keys = (next_pickle() for _ in range(4))
    if sorted(keys) != sorted(storages):
        raise ValueError("some of its tensors have no values")
    for key in keys:
        storage = storages[key]
        length = int.from_bytes(file.read(LENGTH_BYTES), "little")
        read = file.readinto(storage.view(torch.uint8).numpy().data)
        if (length, read) != (len(storage), storage.nbytes):
            raise ValueError("it is cut short")
    return content


class _Unpickler(pickle.Unpickler):
    """It imports nothing: a name that the file gives becomes a tensor, a container or inert."""

    def __init__(self, file: BufferedReader, storages: dict[str, Tensor]) -> None:
        super().__init__(file, encoding="latin1")  # as Python 2 wrote its bytes
        self._storages = storages
        self._bytes_left = os.fstat(file.fileno()).st_size

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("torch") and name in STORAGE_TYPES:
            return STORAGE_TYPES[name]
        match module, name:
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: storage[offset:].as_strided(
                    size, stride
                )
            case ("torch._utils", "_rebuild_parameter") | ("torch.nn.parameter", "Parameter"):
                return lambda tensor, *_: tensor
            case "collections", "OrderedDict":
                return OrderedDict
            case "__builtin__" | "builtins", "set":
                return set
        return type(name, (_Fillable,), {})

    def persistent_load(self, reference: Any) -> Any:
        if reference[0] == "module":  # its class, and then its source code
            return reference[1]
        _, dtype, key, _device, length, view = reference
        if key not in self._storages:
            self._bytes_left -= length * dtype.itemsize
            if self._bytes_left < 0:
                raise ValueError("it is cut short")
            self._storages[key] = torch.empty(length, dtype=dtype)
        _, start, count = view or (None, 0, length)
        return self._storages[key][start : start + count]


class _Fillable(Inert):
    """For a class that may be filled like a dictionary."""

    def __setitem__(self, key: Any, value: Any) -> None:
        if not isinstance(self.state, dict):
            self.state = {}
        self.state[key] = value
