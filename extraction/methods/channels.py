"""The simplest baseline: single channels, each shown by the squares round its highest peaks."""

from dataclasses import dataclass, replace

import numpy as np

from extraction.dictionaries.cosines import Vectors
from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import SOBOL
lazy from extraction.methods.steps.strongest_channels import channel_crops, strongest_channels


@dataclass(frozen=True)
class Channels(Method):
    name = "channels"
    explainer = SOBOL

    count: int = setting(10, "the channels that matter most to the class")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The number of channels", self.count, 1, 100)

    def fit_directions(self, data: FitInput) -> Vectors:
        return strongest_channels(data, self.count)

    def fit(self, data: FitInput) -> FitResult:
        directions = self.fit_directions(data)
        crops = channel_crops(data, directions, self.patches)
        concepts = []
        for component, direction in enumerate(directions):
            patches = crops.of(component)
            if len(patches) > 1:
                concept = crops.concept(component, patches, crops.peaks[patches])
                concepts.append(replace(concept, number=int(np.abs(direction).argmax())))
        return FitResult(
            concepts=concepts,
            directions=directions,
            photo_indices=crops.photo_indices,
            boxes=crops.boxes,
            candidate_count=len(data.photos) * self.count,
        )
