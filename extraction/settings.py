"""What a run can be told, whatever its method. Imports nothing heavy, so `--help` is instant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from extraction.errors import ExtractionError

if TYPE_CHECKING:
    from torch import nn

MIN_PHOTOS = 16  # one question of the game shows that many
MAX_PHOTOS = 100_000
MAX_SEED = 2**32 - 1
FIGURE_FORMATS = ("png", "pdf", "svg")
PRECISIONS = ("auto", "float32", "bfloat16")


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise ExtractionError(f"{name} must be from {low} to {high}, not {value}.")


@dataclass(frozen=True)
class Model:
    """A classifier or an encoder: a name, `FILE.py:FUNCTION`, `package:function`, or a module."""

    source: str | nn.Module = "resnet50"
    layer: str | None = None
    weights: str | Path | None = None
    labels: str | Path | Sequence[str] | Mapping[int, str] | Mapping[str, int] | None = None
    input_size: int | None = None
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    name: str | None = None  # what bundles call it
    encoder: bool = False  # its outputs are features, even if they look like logits

    def __post_init__(self) -> None:
        if self.input_size is not None:
            require_range("The input size", self.input_size, 16, 2048)
        for values in (self.mean, self.std):
            if values is not None and len(values) not in (1, 3):
                raise ExtractionError("The mean and the std take three numbers, or one for all.")
        for deviation in self.std or ():
            require_range("A channel's std", deviation, 1e-6, 1e6)


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    precision: str = "auto"
    cache: Path | None = None

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise ExtractionError(f"The precision must be one of {', '.join(PRECISIONS)}.")


@dataclass(frozen=True)
class Sampling:
    max_images: int = 500
    max_negatives: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        require_range("The number of photos", self.max_images, MIN_PHOTOS, MAX_PHOTOS)
        require_range("The number of negatives", self.max_negatives, MIN_PHOTOS, MAX_PHOTOS)
        require_range("The seed", self.seed, 0, MAX_SEED)


@dataclass(frozen=True)
class Evaluation:
    max_images: int = 100
    questions: int = 2000  # for the machine player
    seed: int = 0
    visual_tcav: bool = False  # for every bundle, whichever explainer it records

    def __post_init__(self) -> None:
        require_range("The number of photos", self.max_images, MIN_PHOTOS, MAX_PHOTOS)
        require_range("The number of questions", self.questions, 1, 100_000)
        require_range("The seed", self.seed, 0, MAX_SEED)
