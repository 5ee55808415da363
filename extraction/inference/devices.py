"""Which device and precision a run uses."""

from contextlib import AbstractContextManager, nullcontext

import torch

from extraction.errors import ExtractionError
from extraction.models.cut import Cut

# Weights and layers where CRAFT in bfloat16 passes benchmarks/craft_agreement.py on a CPU.
AGREES_IN_BFLOAT16 = {
    ("resnet50.tv_in1k", "layer4"),
    ("resnet18.a1_in1k", "layer4"),
    ("vgg16.tv_in1k", "features.29"),
}


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    kind, _, number = name.partition(":")
    number = number or "0"
    if kind != "cuda" or not number.isdecimal():
        raise ExtractionError(f"The device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    count = torch.cuda.device_count()
    if int(number) >= count:
        raise ExtractionError(f"Device {name} is not available: PyTorch sees {count} GPUs.")
    return torch.device(name)


def choose_precision(name: str, device: torch.device, cut: Cut) -> str:
    if name != "auto":
        return name
    is_native = device.type == "cpu" and cpu_has_bfloat16()
    agrees = (cut.network.weights, cut.layer.name) in AGREES_IN_BFLOAT16
    return "bfloat16" if is_native and agrees else "float32"


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def exact_convolutions(device: torch.device) -> AbstractContextManager[object]:
    """cuDNN's default would quietly run float32 convolutions as TF32."""
    if device.type == "cpu":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
