"""CoherentICE (Akpudo et al.), on ICE (Zhang et al., 2021): NMF on every position of each photo."""

from dataclasses import dataclass

from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import WEIGHT
lazy from extraction.methods.ice.concepts import find_concepts


@dataclass(frozen=True)
class Ice(Method):
    name = "ice"
    explainer = WEIGHT

    rank: int = setting(10, "ICE's concepts")
    threshold: float = setting(0.5, "ICE's λ: it highlights a map above this share of its peak")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The rank", self.rank, 1, 100)
        require_range("ICE's threshold", self.threshold, 0, 0.99)

    def fit(self, data: FitInput) -> FitResult:
        return find_concepts(self, data)
