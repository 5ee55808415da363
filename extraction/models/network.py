"""A loaded classifier."""

import hashlib
import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from msgspec import Struct
from torch import Tensor, nn
from torchvision.transforms.v2.functional import normalize

from extraction.models.labels import Labels
from extraction.models.layers import Layer


class Preprocessing(Struct, frozen=True):
    side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def normalise(self, views: Tensor) -> Tensor:
        """Bytes (n, h, w, 3) to the network's input, (n, 3, h, w)."""
        images = views.permute(0, 3, 1, 2) / 255
        normalised: Tensor = normalize(images, list(self.mean), list(self.std), inplace=True)
        return normalised


IMAGENET = Preprocessing(224, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    weights: str  # where they came from
    module: nn.Module  # float32, on the CPU, in evaluation mode
    preprocessing: Preprocessing
    labels: Labels
    layers: list[Layer]
    probe_logits: Tensor  # (1, classes), for `probe_image`

    @property
    def side(self) -> int:
        return self.preprocessing.side

    @cached_property
    def weights_checksum(self) -> str:
        checksum = hashlib.sha256()
        for tensor in self.module.state_dict().values():
            checksum.update(tensor.contiguous().numpy())
        return checksum.hexdigest()

    @cached_property
    def structure_checksum(self) -> str:
        """Changes with the layers, what they compute, or the code of the user's own modules."""
        checksum = hashlib.sha256(repr(self.module).encode())
        checksum.update(self.probe_logits.numpy().tobytes())
        for kind in dict.fromkeys(type(child) for child in self.module.modules()):
            if not kind.__module__.startswith(("torch.", "timm.")):
                checksum.update(_source_of(kind))
        return checksum.hexdigest()


def probe_image(side: int) -> Tensor:
    """A fixed image of noise, on which a network is surveyed and its rewritings are checked."""
    return torch.randn(1, 3, side, side, generator=torch.Generator().manual_seed(0))


def _source_of(kind: type[nn.Module]) -> bytes:
    with suppress(OSError, TypeError):
        return Path(inspect.getfile(kind.forward)).read_bytes()
    # A class from a notebook's cell has no file, but its `forward` has bytecode.
    code = kind.forward.__code__
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    return code.co_code + repr((constants, code.co_names)).encode()
