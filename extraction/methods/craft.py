"""CRAFT (Fel et al., 2023), as its authors' package fits it: NMF on a grid of square crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import gcd
from typing import TYPE_CHECKING

import numpy as np

from extraction.bundle import Box
from extraction.dictionaries.cosines import Vectors
from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult, top_patches
from extraction.methods.interface import FitInput, Method, setting
from extraction.settings import require_range
from extraction.shared.measures import SOBOL

if TYPE_CHECKING:
    from extraction.data.cache import Arrays
    from extraction.data.pictures import Photo

STRIDE = 0.8  # of a crop's side


@dataclass(frozen=True)
class Craft(Method):
    name = "craft"
    explainer = SOBOL

    crop: int = setting(64, "CRAFT's crop side")
    rank: int = setting(10, "CRAFT's concepts")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("The crop size", self.crop, 8, 2048)
        require_range("The rank", self.rank, 1, 100)

    def fit(self, data: FitInput) -> FitResult:
        boxes = self._crop_boxes(data.engine.side)
        vectors = self._embed_crops(data, boxes)
        [factors] = data.factorize(vectors, [self.rank])
        return FitResult(
            concepts=top_patches(factors, vectors, self.patches),
            directions=factors.direction_rows(),
            photo_indices=np.arange(len(data.photos)).repeat(len(boxes)),
            boxes=np.tile(boxes, (len(data.photos), 1)),
        )

    def _crop_boxes(self, side: int) -> list[Box]:
        crop = self.crop
        if crop > side:
            raise ExtractionError(
                f"CRAFT's crops of {crop} pixels exceed the input of {side}; lower --craft-crop."
            )
        starts = range(0, side - crop + 1, int(STRIDE * crop))
        return [(left, top, left + crop, top + crop) for top in starts for left in starts]

    def _embed_crops(self, data: FitInput, boxes: list[Box]) -> Vectors:
        """GAP(g) of each box of each photo, enlarged to the network's input: (crops, d)."""
        engine = data.engine

        def embed(photos: Sequence[Photo]) -> Iterator[Arrays]:
            crops = [
                image[:, top:bottom, left:right]
                for image in engine.load(photos)
                for left, top, right, bottom in boxes
            ]
            vectors = engine.pooled(crops, (engine.side, engine.side))
            for of_one_photo in np.split(vectors, len(photos)):
                yield {"vectors": of_one_photo}

        # The fewest photos whose crops fill whole batches.
        group_size = engine.trunk.batch_size // gcd(engine.trunk.batch_size, len(boxes))
        entries = engine.per_photo("CRAFT crops", self.crop, data.photos, embed, group_size)
        return np.concatenate([entry["vectors"] for entry in entries])
