"""Peaks, our own method: directions as faithful as ICE's, shown by crops that a second look chose."""

from dataclasses import dataclass

from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import SOBOL

POSITIONS = 6000


@dataclass(frozen=True)
class Peaks(Method):
    name = "peaks"
    explainer = SOBOL

    concepts: int = setting(10, "Peaks' concepts")
    spare: int = setting(10, "further directions that Peaks fits, to keep the most distinct")
    crop: int = setting(56, "the side of Peaks' squares, per 224 of input")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The number of concepts", self.concepts, 1, 100)
        require_range("The number of spare directions", self.spare, 0, 100)
        require_range("The crop size", self.crop, 8, 224)

    def fit(self, data: FitInput) -> FitResult:
        from extraction.methods.steps.peak_crops import maps_of, peak_crops
        from extraction.methods.steps.second_look import CROPS_PER_PATCH, SecondLook

        engine = data.engine
        [factors] = data.factorize(data.positions(POSITIONS), [self.concepts + self.spare])
        dictionary = self.dictionary(engine.cut)(factors.directions.to(engine.device))
        maps = maps_of(engine, data.photos, dictionary)
        crops = peak_crops(engine, data.photos, maps, CROPS_PER_PATCH * self.patches, self.crop)
        look = SecondLook(crops, self.patches)
        candidates = look.directions_with_crops()
        if len(candidates) < self.concepts:
            raise ExtractionError(
                f"These photos hold fewer than {self.concepts} concepts; lower --peaks-concepts."
            )
        kept = look.most_distinct(candidates, self.concepts)
        return FitResult(
            concepts=look.concepts(kept),
            directions=factors.direction_rows()[kept],
            photo_indices=crops.photo_indices,
            boxes=crops.boxes,
        )
