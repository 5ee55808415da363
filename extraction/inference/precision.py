"""Which precision a run uses, and keeping float32 to its full precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from extraction.models.cut import Cut

# Weights and layers where CRAFT in bfloat16 passes benchmarks/craft_agreement.py on a CPU.
AGREES_IN_BFLOAT16 = {
    ("resnet50.tv_in1k", "layer4"),
    ("resnet18.a1_in1k", "layer4"),
    ("vgg16.tv_in1k", "features.29"),
}


def choose_precision(name: str, device: torch.device, cut: Cut) -> str:
    if name != "auto":
        return name
    is_native = device.type == "cpu" and cpu_has_bfloat16()
    agrees = (cut.network.weights, cut.layer.name) in AGREES_IN_BFLOAT16
    return "bfloat16" if is_native and agrees else "float32"


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def exact_float32() -> Iterator[None]:
    """For a whole job, whatever the calling program has set; its settings come back afterwards.

    By default cuDNN runs float32 convolutions as TF32, and training code often lets matrix
    products do so too. The older `allow_tf32` raises once anything has set `fp32_precision`.
    """
    backends: Any = torch.backends
    settings = [
        (backends.cudnn.conv, "fp32_precision", "ieee"),
        (backends.cuda.matmul, "fp32_precision", "ieee"),
        (backends.mkldnn.conv, "fp32_precision", "ieee"),
        (backends.mkldnn.matmul, "fp32_precision", "ieee"),
        (backends.cudnn, "deterministic", True),
        (backends.cudnn, "benchmark", False),
    ]
    with ExitStack() as stack:
        for owner, name, value in settings:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield
