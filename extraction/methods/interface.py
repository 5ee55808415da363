"""What a method is, and what it is given. Imports nothing heavy, so that `--help` is instant."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, ClassVar

from extraction.settings import require_range
from extraction.shared.measures import VISUAL_TCAV
lazy from extraction.dictionaries.nmf import Nmf
lazy from extraction.dictionaries.semi_nmf import SemiNmf
lazy from extraction.methods.steps.factorizing import factorize_rows
lazy from extraction.methods.steps.positions import sample_positions
lazy from extraction.methods.steps.second_look import show_at_peaks

if TYPE_CHECKING:
    from extraction.data.pictures import Photo, Picture
    from extraction.dictionaries.cosines import Vectors
    from extraction.dictionaries.interface import Dictionary, Factors
    from extraction.inference.engine import Engine
    from extraction.methods.fit_result import FitResult
    from extraction.models.cut import Cut


@dataclass(frozen=True)
class Option:
    """How a setting appears on the command line."""

    help: str = ""
    flag: str | None = None  # else --METHOD-SETTING
    metavar: str | tuple[str, ...] | None = None


def setting[T](
    default: T, help: str, flag: str | None = None, metavar: str | tuple[str, ...] | None = None
) -> T:
    """A field of a method, with the help text of its option."""
    return field(default=default, metadata={Option: Option(help, flag, metavar)})


def default_dictionary(cut: Cut) -> type[Dictionary]:
    """Both encode by non-negative least squares."""
    return SemiNmf if cut.is_signed else Nmf


@dataclass(frozen=True)
class Thresholds:
    """Where a method drops or merges concepts. The report draws them."""

    min_coherence: float | None = None
    merge_above: float | None = None


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to find concepts. Its fields are its settings, and each is an option of `extract`."""

    name: ClassVar[str]  # for --method: lower-case letters, digits and hyphens
    explainer: ClassVar[str] = VISUAL_TCAV  # a key of `MEASURES`
    needs_negatives: ClassVar[bool] = False
    learns_directions: ClassVar[bool] = True  # from the photos, so that Faith must hold some out

    patches: int = setting(50, "a concept, in all methods", flag="--patches")

    def __post_init__(self) -> None:
        require_range("The number of patches", self.patches, 2, 1000)

    @abstractmethod
    def fit(self, data: FitInput) -> FitResult:
        """The concepts in one class's photos."""

    def fit_directions(self, data: FitInput) -> Vectors | None:
        """Only Hᵀ, (r, d). Faith calls this to leave some photos out."""
        return self.fit(data).directions

    def dictionary(self, cut: Cut) -> type[Dictionary]:
        """What encodes new activations with its directions, for maps, importances and Faith."""
        return default_dictionary(cut)

    def recorded_settings(self) -> dict[str, object]:
        """For the bundle. `extract` leaves a bundle alone for as long as these are equal."""
        return asdict(self)

    def thresholds(self, is_signed: bool) -> Thresholds:
        return Thresholds()


@dataclass(frozen=True)
class FitInput:
    engine: Engine
    photos: Sequence[Photo]
    negatives: Sequence[Picture]  # none, unless the method needs them
    class_index: int | None  # None with an encoder
    seed: int

    def positions(self, count: int) -> Vectors:
        """A seeded sample of the photos' grid positions, equally from each: about (count, d)."""
        return sample_positions(self.engine, self.photos, count, self.seed)

    def factorize(self, vectors: Vectors, ranks: Sequence[int]) -> list[Factors]:
        """NMF of the rows, or on a signed layer semi-NMF, at each of the rising `ranks`."""
        return factorize_rows(self.engine, vectors, ranks, self.seed)

    def show_at_peaks(self, directions: Vectors, kind: type[Dictionary], patches: int) -> FitResult:
        """A concept for each direction, (r, d), with the patches that Peaks would choose for it."""
        return show_at_peaks(self, directions, kind, patches)
