"""Direct calls to oneDNN, the CPU library inside PyTorch, where they beat the usual operators."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def supports(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    needs = {torch.float32: ("AVX2", "AVX512"), torch.bfloat16: ("AVX512",)}
    return torch.backends.cpu.get_cpu_capability() in needs.get(dtype, ()) and _calls_work(dtype)


def speeds_up_linear_layers(device: torch.device, dtype: torch.dtype) -> bool:
    """MKL leaves AMD's AVX-512 unused. With AVX2 alone, it is the faster by up to a fifth."""
    return supports(device, dtype) and torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def _calls_work(dtype: torch.dtype) -> bool:
    """The operators are private, so another PyTorch may change them. Then the usual ones serve."""
    calls = torch.ops.mkldnn
    values = torch.randn(4, 4, 4, 4, generator=torch.Generator().manual_seed(0)).to(dtype)
    images = values.contiguous(memory_format=torch.channels_last)
    kernel, matrix, bias = values[:, :, :1, :1].contiguous(), values[0, 0], values[1, 0, 0]
    geometry = ([0, 0], [1, 1], [1, 1], 1)
    try:
        with torch.no_grad():
            weight = calls._reorder_convolution_weight(kernel, *geometry, list(images.shape))
            with_sum: tuple[object, ...] = (weight, bias, *geometry, "add", 1.0, "relu", [], "")
            packed = calls._reorder_linear_weight(matrix)
            maps = torch.conv2d(images, kernel, bias)
            rows = torch.addmm(bias, matrix, matrix.T)
            pairs = [
                (
                    calls._convolution_pointwise(images, weight, bias, *geometry, "swish", [], ""),
                    maps * maps.sigmoid(),
                ),
                (
                    calls._convolution_pointwise.binary(images, images, *with_sum),
                    (maps + images).relu(),
                ),
                (
                    calls._convolution_pointwise_.binary(images.clone(), images, *with_sum),
                    (maps + images).relu(),
                ),
                (calls._linear_pointwise(matrix, matrix, bias, "none", [], ""), rows),
                (
                    calls._linear_pointwise(matrix, packed, bias, "gelu", [], "none"),
                    functional.gelu(rows),
                ),
            ]
            return all(torch.allclose(ours, usual, rtol=0.05, atol=0.05) for ours, usual in pairs)
    except Exception:
        return False


def product(left: Tensor, right: Tensor) -> Tensor:
    """left @ right. PyTorch would give it to MKL, which runs at half speed on AMD processors."""
    if not supports(left.device, left.dtype):
        return left @ right
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    return result


class DenseLayers(TorchFunctionMode):
    """Runs frozen linear layers, and convolutions that cover their whole input, as `product`.

    As a convolution, VGG's first dense layer would copy its 400 MB of weights at every call.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.linear and len(args) == 3 and args[1].ndim == 2:
            return _dense(*args)
        if func is torch.conv2d and len(args) == 7:
            images, weight, bias, _, padding, *_ = args
            if images.shape[1:] == weight.shape[1:] and padding == (0, 0):
                return _dense(images.flatten(1), weight.flatten(1), bias)[:, :, None, None]
        return func(*args, **(kwargs or {}))


def _dense(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    outputs: Tensor = _Product.apply(inputs.contiguous(), weight)
    return outputs if bias is None else outputs + bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.weight = weight
        return product(inputs, weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return product(gradients[0].contiguous(), context.weight), None
