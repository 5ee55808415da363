"""A loaded classifier or encoder."""

import hashlib
import inspect
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from msgspec import Struct
from torch import Tensor, nn
from torchvision.transforms.v2.functional import normalize, rgb_to_grayscale

from extraction.errors import ExtractionError
from extraction.models.labels import Labels
from extraction.models.layers import Layer
from extraction.models.readout import Readout


class Preprocessing(Struct, frozen=True):
    side: int
    mean: tuple[float, ...]  # of red, green and blue, or of grey
    std: tuple[float, ...]

    def normalise(self, views: Tensor) -> Tensor:
        """Bytes (n, h, w, 3) to the network's input, (n, 3 or 1, h, w)."""
        images = views.permute(0, 3, 1, 2) / 255
        if len(self.mean) == 1:
            images = rgb_to_grayscale(images)
        normalised: Tensor = normalize(images, list(self.mean), list(self.std), inplace=True)
        return normalised


IMAGENET = Preprocessing(224, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    weights: str  # where they came from
    module: nn.Module  # float32, on the CPU, in evaluation mode
    preprocessing: Preprocessing
    layers: list[Layer]
    # An encoder has none of these three.
    readout: Readout | None = None
    labels: Labels = field(default_factory=lambda: Labels([]))
    probe_logits: Tensor = field(default_factory=lambda: torch.empty(1, 0))  # of `probe_image`

    @property
    def side(self) -> int:
        return self.preprocessing.side

    @property
    def has_head(self) -> bool:
        return self.readout is not None

    def require_head(self) -> Readout:
        if self.readout is None:
            raise ExtractionError(
                f"This needs a class's logit, and {self.name} is an encoder without a head. "
                "If its outputs are logits after all, give --labels."
            )
        return self.readout

    def probe_image(self, height: int | None = None, width: int | None = None) -> Tensor:
        """By default of the network's own size."""
        return noise_image(len(self.preprocessing.mean), height or self.side, width or self.side)

    @cached_property
    def weights_checksum(self) -> str:
        checksum = hashlib.sha256()
        for tensor in self.module.state_dict().values():
            if isinstance(tensor, Tensor):
                checksum.update(tensor.contiguous().numpy().data)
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


def noise_image(channels: int, height: int, width: int) -> Tensor:
    """A fixed image of noise, on which a network is surveyed and its rewritings are checked."""
    return torch.randn(1, channels, height, width, generator=torch.Generator().manual_seed(0))


def _source_of(kind: type[nn.Module]) -> bytes:
    with suppress(OSError, TypeError):
        return Path(inspect.getfile(kind.forward)).read_bytes()
    # A class from a notebook's cell has no file, but its `forward` has bytecode.
    code = kind.forward.__code__
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    return code.co_code + repr((constants, code.co_names)).encode()
