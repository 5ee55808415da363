"""The control: the crops of `channels`, dealt to concepts at random. It should score as chance."""

from dataclasses import dataclass

import numpy as np

from extraction.methods.fit_result import FitResult
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
lazy from extraction.attribution.visual_tcav import mean_vector
lazy from extraction.dictionaries.control import random_directions
lazy from extraction.methods.steps.strongest_channels import channel_crops, strongest_channels


@dataclass(frozen=True)
class Random(Method):
    name = "random"
    needs_negatives = True
    learns_directions = False

    concepts: int = setting(10, "the control's concepts")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The number of concepts", self.concepts, 1, 100)

    def fit(self, data: FitInput) -> FitResult:
        channels = strongest_channels(data, self.concepts)
        crops = channel_crops(data, channels, self.patches)
        shuffled = np.random.default_rng(data.seed).permutation(len(crops.boxes))
        hands = [hand for hand in np.array_split(shuffled, self.concepts) if len(hand) > 1]
        return FitResult(
            concepts=[
                crops.concept(component, hand, np.zeros(len(hand), np.float32))
                for component, hand in enumerate(hands)
            ],
            # Not the seed of Faith's own control, which would then be these very directions.
            directions=random_directions(channels.shape, data.engine.cut.is_signed, data.seed + 1),
            photo_indices=crops.photo_indices,
            boxes=crops.boxes,
            candidate_count=len(data.photos) * self.concepts,
            negative_mean=mean_vector(data.engine, data.negatives),
        )
