"""A network's layers: which of them give a grid of activations, and which are never negative."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from extraction.models.layouts import Layout, layout_of

RELUS = (functional.relu, functional.relu_, torch.relu, torch.relu_, Tensor.relu, Tensor.relu_)


@dataclass(frozen=True)
class Layer:
    module_name: str
    layout: Layout
    non_negative: bool
    calls: int  # a module that runs several times in a pass is read on its last call
    rectified: bool = False  # read after a ReLU that is called as a function, not as a module

    @property
    def name(self) -> str:
        return f"{self.module_name}+relu" if self.rectified else self.module_name

    @property
    def shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        return self.layout.shape


def main_output(output: object) -> object:
    """Of a block that returns its attention or the like beside it."""
    return output[0] if isinstance(output, tuple) and output else output


class _Survey(TorchFunctionMode):
    """Notes every module's feature maps, and the ReLU functions that they go into."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: dict[str, Layer] = {}
        self._calls: Counter[str] = Counter()
        # The last layer and its output, for as long as a ReLU function may yet follow.
        self._awaiting_relu: tuple[Layer, Tensor] | None = None

    def record(self, name: str, _module: nn.Module, _inputs: object, output: object) -> None:
        self._calls[name] += 1
        for outdated in (name, f"{name}+relu"):
            self.layers.pop(outdated, None)
        output = main_output(output)
        if isinstance(output, Tensor) and (layout := layout_of(tuple(output.shape))):
            layer = Layer(name, layout, bool(output.min() >= 0), self._calls[name])
            self.layers[name] = layer
            self._awaiting_relu = None if layer.non_negative else (layer, output)

    def before_relu_module(self, _module: nn.Module, _inputs: object) -> None:
        self._awaiting_relu = None  # a ReLU module is a layer of its own

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if self._awaiting_relu is None:
            return result
        layer, output = self._awaiting_relu
        if args and args[0] is output:
            if func in RELUS:
                rectified = replace(layer, non_negative=True, rectified=True)
                self.layers[rectified.name] = rectified
            elif func is functional.max_pool2d:  # it commutes with a ReLU that follows
                self._awaiting_relu = layer, result
            elif result is output:  # changed in place, as by a residual sum
                self._awaiting_relu = None
        return result


def survey(module: nn.Module, probe: Tensor) -> tuple[list[Layer], object]:
    """The layers that give feature maps, in the order they finish, and the output for `probe`."""
    notes = _Survey()
    with ExitStack() as stack:
        for name, child in module.named_modules():
            if name and not isinstance(child, nn.Identity | nn.Dropout):
                stack.enter_context(child.register_forward_hook(partial(notes.record, name)))
            if isinstance(child, nn.ReLU):
                stack.enter_context(child.register_forward_pre_hook(notes.before_relu_module))
        # On one thread, so that the logits can stand for the network on any number of cores.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        with torch.inference_mode(), notes:
            output = module(probe)
    return list(notes.layers.values()), output
