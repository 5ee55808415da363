"""Convolutions and linear layers, each with what follows it, as one step.

On x86 CPUs that is one oneDNN call on weights that are laid out beforehand: the kernels that
torch.compile would choose, without its long start and its need for a compiler.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Activation:
    function: Callable[[Tensor], Tensor]
    name: str  # oneDNN's
    algorithm: str = ""


NO_ACTIVATION = Activation(lambda values: values, "none")
RELU = Activation(torch.relu_, "relu")
SILU = Activation(functional.silu, "swish")
HARDSWISH = Activation(functional.hardswish, "hardswish")
GELU = Activation(functional.gelu, "gelu", "none")


class FusedLayer(nn.Module):
    def __init__(self, activation: Activation) -> None:
        super().__init__()
        self.activation = activation
        self.onednn = False


class FusedLinear(FusedLayer):
    """activation(linear(x))."""

    def __init__(self, linear: nn.Linear, activation: Activation) -> None:
        super().__init__(activation)
        self.linear = linear

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.onednn:
            return self.activation.function(self.linear(inputs))
        after: tuple[object, ...] = (self.activation.name, [], self.activation.algorithm)
        kernel = torch.ops.mkldnn._linear_pointwise
        return cast(Tensor, kernel(inputs, self._packed_weight, self.linear.bias, *after))

    @cached_property
    def _packed_weight(self) -> Tensor:
        return cast(Tensor, torch.ops.mkldnn._reorder_linear_weight(self.linear.weight))


class FusedConvolution(FusedLayer):
    """activation(conv(x) + residual). With a residual, the activation is a ReLU or none."""

    def __init__(self, convolution: nn.Conv2d, activation: Activation) -> None:
        super().__init__(activation)
        self.convolution = convolution
        # A rounded bias shifts a whole channel; the call without a residual takes an exact one.
        self._exact_bias = None if convolution.bias is None else convolution.bias.detach().clone()
        self.may_overwrite_residual = False
        self._packed_weight = lru_cache(maxsize=2)(self._pack_weight)
        self._geometry = (
            list(convolution.padding),
            list(convolution.stride),
            list(convolution.dilation),
            convolution.groups,
        )

    @staticmethod
    def accepts(module: nn.Module | None) -> bool:
        return (
            type(module) is nn.Conv2d
            and module.padding_mode == "zeros"
            and not isinstance(module.padding, str)
        )

    def forward(self, images: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.onednn:
            return self._in_one_call(images, residual)
        output: Tensor = self.convolution(images)
        if residual is not None:
            output += residual
        return self.activation.function(output)

    def _in_one_call(self, images: Tensor, residual: Tensor | None) -> Tensor:
        bias = self._exact_bias if residual is None else self.convolution.bias
        operands = (self._packed_weight(images.shape), bias, *self._geometry)
        kernel = torch.ops.mkldnn._convolution_pointwise
        if residual is None:
            after: tuple[object, ...] = (self.activation.name, [], self.activation.algorithm)
            return cast(Tensor, kernel(images, *operands, *after))
        relu = "relu" if self.activation is RELU else None
        rest: tuple[object, ...] = (*operands, "add", 1.0, relu, [], "")
        if self.may_overwrite_residual:
            in_place = torch.ops.mkldnn._convolution_pointwise_
            return cast(Tensor, in_place.binary(residual, images, *rest))
        return cast(Tensor, kernel.binary(images, residual, *rest))

    def _pack_weight(self, shape: torch.Size) -> Tensor:
        pack = torch.ops.mkldnn._reorder_convolution_weight
        weight: Tensor = pack(self.convolution.weight, *self._geometry, list(shape))
        return weight
