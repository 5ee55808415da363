"""An accelerator without hardware: its tensors live on the CPU, under a GPU's rules.

It refuses to mix devices, as CUDA does, and to hold float64, as Apple's MPS does. It counts
launches and syncs, and notes which operators and threads reach it. Importing this changes PyTorch
for good, so only a process of its own may do that.
"""

import threading
from collections import Counter
from dataclasses import dataclass, field

import torch
from torch.utils import _pytree, backend_registration

NAME = "pretend"
backend_registration._setup_privateuseone_for_python_backend(NAME)
torch.__future__.set_overwrite_module_params_on_conversion(True)
DEVICE = torch.device(NAME, 0)

TAKE_HOST_INDICES = ("index", "index_put", "index_put_", "_index_put_impl_")
# The host needs their result, or its size, before it can go on.
BLOCKING = ("_local_scalar_dense", "item", "is_nonzero", "nonzero", "equal", "masked_select")


@dataclass
class Ledger:
    launches: int = 0
    syncs: int = 0
    operators: Counter = field(default_factory=Counter)
    threads: set = field(default_factory=set)
    memory: float = float("inf")  # the most numbers that one result may hold


ledger = Ledger()


def reset():
    vars(ledger).update(vars(Ledger()))


class PretendTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, data):
        if data.dtype == torch.float64:
            raise TypeError("this device has no float64")
        if data.numel() > ledger.memory and data._base is None:
            raise torch.AcceleratorError("CUDA error: out of memory")
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset()}
        with torch.inference_mode(data.is_inference()):
            return cls._make_wrapper_subclass(
                cls, data.shape, dtype=data.dtype, device=DEVICE, **layout
            )

    def __init__(self, data):
        self.on_host = data

    def __repr__(self):
        return f"PretendTensor({self.on_host})"

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self):
        raise TypeError("a tensor on this device is no NumPy array; call .cpu() first")

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        keywords = dict(keywords or {})
        name = operator.overloadpacket.__name__
        if name == "to":
            return operator.decompose(*arguments, **keywords)
        to_host = torch.device(keywords.get("device") or DEVICE).type == "cpu"
        if "device" in keywords:
            keywords["device"] = torch.device("cpu")
        _account_for(operator, name, arguments, keywords, to_host)

        plain_arguments, plain_keywords = _pytree.tree_map(_data_of, (arguments, keywords))
        result = operator(*plain_arguments, **plain_keywords)
        if "out" in keywords:
            return keywords["out"]
        if torch.Tag.inplace_view not in operator.tags and _is_in_place(operator):
            return arguments[0]
        return result if to_host else _pytree.tree_map_only(torch.Tensor, cls, result)


def _data_of(value):
    return value.on_host if isinstance(value, PretendTensor) else value


def _is_in_place(operator):
    alias = operator._schema.arguments[0].alias_info
    return alias is not None and alias.is_write


def _account_for(operator, name, arguments, keywords, to_host):
    from_host = [
        value
        for value in _pytree.tree_leaves((arguments, keywords))
        if type(value) in (torch.Tensor, torch.nn.Parameter) and value.ndim > 0
    ]
    indices = (
        [index for index in arguments[1] if index is not None] if name in TAKE_HOST_INDICES else []
    )
    if name != "copy_" and any(all(value is not index for index in indices) for value in from_host):
        raise RuntimeError(f"{operator} expected all tensors to be on the same device")
    ledger.threads.add(threading.current_thread().name)
    is_masked = any(index.dtype == torch.bool for index in indices)
    if from_host or to_host or is_masked or name in BLOCKING:
        ledger.syncs += 1
    elif not operator.is_view and not name.startswith("empty"):
        ledger.launches += 1
        ledger.operators[operator.name().removeprefix("aten::")] += 1


def _empty(size, dtype=None, memory_format=None, **_):
    return PretendTensor(torch.empty(size, dtype=dtype, memory_format=memory_format))


def _empty_strided(size, stride, dtype=None, **_):
    return PretendTensor(torch.empty_strided(size, stride, dtype=dtype))


def _copy(source, target, non_blocking=False):
    ledger.syncs += 1
    _data_of(target).copy_(_data_of(source))
    return target


def _linspace(start, end, steps, dtype=None, **_):
    return PretendTensor(torch.linspace(start, end, steps, dtype=dtype))


# What makes a tensor from nothing has no argument through which it would reach the class.
_factories = torch.library.Library("aten", "IMPL")
_factories.impl("empty.memory_format", _empty, "PrivateUse1")
_factories.impl("empty_strided", _empty_strided, "PrivateUse1")
_factories.impl("_copy_from", _copy, "PrivateUse1")
_factories.impl("linspace", _linspace, "PrivateUse1")
