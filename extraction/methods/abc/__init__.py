"""Activation-Based Concepts: patches cut where the network looks, then NMF and refinement."""

from dataclasses import dataclass, field

from extraction.dictionaries.cosines import Vectors
from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, Thresholds, setting
from extraction.settings import require_range
lazy from extraction.methods.abc.concepts import find_concepts, fit_best_rank

SPAN = ("MIN", "MAX")


@dataclass(frozen=True)
class Segmentation:
    """How ABC finds the patches of one photo."""

    clusters: tuple[int, int] = setting(
        (3, 8), "ABC's channel clusters a photo", flag="--clusters", metavar=SPAN
    )
    tsne: bool = setting(False, "ABC: PCA and t-SNE before Ward; very slow", flag="--tsne")
    percentile: float = setting(95.0, "ABC: a map is active from this percentile up")
    segments: tuple[int, ...] = setting(
        (15, 50, 80), "ABC's SLIC resolutions", flag="--segments", metavar="N"
    )
    compactness: float = setting(0.1, "ABC's SLIC compactness")
    grid: int = setting(56, "ABC: the side of a map for SLIC", flag="--slic-grid")

    def __post_init__(self) -> None:
        fewest, most = self.clusters
        require_range("The fewest clusters", fewest, 2, 64)
        require_range("The most clusters", most, fewest, 64)
        require_range("The percentile", self.percentile, 0, 100)
        require_range("The number of SLIC resolutions", len(self.segments), 1, 100)
        for count in self.segments:
            require_range("A number of segments", count, 2, 1000)
        require_range("The compactness", self.compactness, 1e-6, 1e6)
        require_range("The SLIC grid", self.grid, 8, 2048)


@dataclass(frozen=True)
class Abc(Method):
    name = "abc"
    needs_negatives = True

    segmentation: Segmentation = field(default_factory=Segmentation)
    patch_side: int = setting(
        128, "ABC scales patches to this side squared, per 224 of input", flag="--patch-side"
    )
    ranks: tuple[int, int] = setting((7, 20), "ABC tries these", flag="--ranks", metavar=SPAN)
    min_coherence: float = setting(0.5, "ABC drops concepts below it", flag="--min-coherence")
    merge_above: float = setting(0.85, "ABC merges above this CAV cosine", flag="--merge-above")

    def __post_init__(self) -> None:
        super().__post_init__()
        lowest, highest = self.ranks
        require_range("The patch side", self.patch_side, 16, 1024)
        require_range("The lowest rank", lowest, 1, 100)
        require_range("The highest rank", highest, lowest, 100)
        require_range("The lowest coherence", self.min_coherence, 0, 1)
        require_range("The merging threshold", self.merge_above, -1, 1)

    def fit(self, data: FitInput) -> FitResult:
        return find_concepts(self, data)

    def fit_directions(self, data: FitInput) -> Vectors | None:
        """Dropping and merging leave the directions as they are, so they are skipped."""
        unrefined, _ = fit_best_rank(self, data)
        return unrefined.directions

    def thresholds(self, is_signed: bool) -> Thresholds:
        return Thresholds(self.lowest_coherence(is_signed), self.merge_above)

    def lowest_coherence(self, is_signed: bool) -> float:
        """The same place in the range of cosines, which for signed vectors starts at -1, not 0."""
        return 2 * self.min_coherence - 1 if is_signed else self.min_coherence
