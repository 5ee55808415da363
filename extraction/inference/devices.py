"""Which device a run uses. A GPU is tried before it is trusted."""

import logging
import re
from functools import cache

import torch
from torch.nn import functional

from extraction.errors import ExtractionError
from extraction.inference.precision import exact_float32

logger = logging.getLogger(__name__)
CPU = torch.device("cpu")


@cache
def choose_device(name: str) -> torch.device:
    """With its index, since the current GPU differs from thread to thread.

    `auto` is the first CUDA device that runs, else the CPU. Apple's `mps` must be asked for.
    """
    if name == "auto":
        return _first_that_runs()
    if name == "cpu":
        return CPU
    parts = re.fullmatch(r"([a-z]+)(?::(\d{1,2}))?", name)
    backend = getattr(torch, parts[1], None) if parts else None
    if not parts or parts[1] == "cpu" or not hasattr(backend, "device_count"):
        raise ExtractionError(f"The device must be auto, cpu, cuda, cuda:N or mps, not {name!r}.")
    count = torch.get_device_module(parts[1]).device_count()
    index = int(parts[2] or 0)
    if index >= count:
        raise ExtractionError(f"Device {name} is not available: PyTorch sees {count} such GPUs.")
    device = torch.device(parts[1], index)
    if problem := problem_with(device):
        raise ExtractionError(f"Device {name} cannot run: {problem}")
    return device


def problem_with(device: torch.device) -> str | None:
    """A GPU can be visible to a PyTorch that has no kernels for it, or no matching driver."""
    images = torch.randn(2, 8, 16, 16, generator=torch.Generator().manual_seed(0))
    try:
        with exact_float32():
            result = _trial(images.to(device)).cpu()
            is_right = torch.allclose(result, _trial(images), rtol=1e-3, atol=1e-3)
    except Exception as error:  # drivers raise all kinds
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None if is_right else "its results differ from the CPU's."


def device_name(device: torch.device) -> str:
    """The product, such as "NVIDIA H100", on which the rounding depends."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def _first_that_runs() -> torch.device:
    for index in range(torch.cuda.device_count()):
        device = torch.device("cuda", index)
        problem = problem_with(device)
        if problem is None:
            return device
        logger.warning("Warning: %s is left out, since it cannot run: %s", device, problem)
    return CPU


def _trial(images: torch.Tensor) -> torch.Tensor:
    """It needs the convolution library, the matrix library and PyTorch's own kernels."""
    maps = functional.conv2d(images, images[:, :, :3, :3]).relu().flatten(1)
    return maps @ maps.T
