"""Peaks, our own method: directions of whole photos, shown by crops that a second look chose."""

from dataclasses import dataclass

from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import SOBOL
lazy from extraction.dictionaries.refitting import refit
lazy from extraction.methods.steps.peak_crops import maps_of, peak_crops
lazy from extraction.methods.steps.second_look import CROPS_PER_PATCH, SecondLook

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
        engine, kind = data.engine, self.dictionary(data.engine.cut)
        positions = data.positions(POSITIONS)
        [factors] = data.factorize(positions, [self.concepts + self.spare])
        maps = maps_of(engine, data.photos, kind(factors.directions.to(engine.device)))
        count = CROPS_PER_PATCH * self.patches
        crops = peak_crops(engine, data.photos, maps, count, self.crop)
        look = SecondLook(crops, self.patches)
        kept = look.most_distinct(self._enough(look.directions_with_crops()), self.concepts)

        # The kept directions take over what the spare ones explained, and so their maps change.
        directions = engine.workers.on_one_thread(
            lambda: refit(positions, factors.directions[:, kept], engine.cut.is_signed)
        )
        final_maps = maps_of(engine, data.photos, kind(directions.to(engine.device)))
        crops = crops.where_still_firing(kept, final_maps, engine.side)
        if moved := [index for index in range(len(kept)) if len(crops.of(index)) < self.patches]:
            anew = peak_crops(engine, data.photos, final_maps[:, moved], count, self.crop)
            crops = crops.replacing(moved, anew)
        look = SecondLook(crops, self.patches)
        return FitResult(
            concepts=look.concepts(self._enough(look.directions_with_crops())),
            directions=directions.T.numpy(),
            photo_indices=crops.photo_indices,
            boxes=crops.boxes,
        )

    def _enough(self, directions: list[int]) -> list[int]:
        if len(directions) < self.concepts:
            raise ExtractionError(
                f"These photos hold fewer than {self.concepts} concepts; lower --peaks-concepts."
            )
        return directions
