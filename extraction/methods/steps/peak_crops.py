"""Squares round the places where directions fire most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate

from extraction.data.heat_maps import upsample
from extraction.data.pictures import Photo
from extraction.dictionaries.cosines import Vectors, coherence
from extraction.dictionaries.interface import Dictionary
from extraction.errors import ExtractionError
from extraction.inference.boxes import Boxes, box_vectors
from extraction.inference.engine import Engine
from extraction.methods.fit_result import FittedConcept, best_first
from extraction.models.network import IMAGENET

CROP = 56  # a square's side, and that at which the network sees it, per 224 pixels of input
LOOK_SIDE = 96
PEAK_GRID = 28  # a map is enlarged to this, so that a peak can lie between its positions


@dataclass(frozen=True)
class Crops:
    """Each direction's, from different photos and by falling peak."""

    directions: NDArray[np.intp]  # (crops,): whose crop each is
    photo_indices: NDArray[np.intp]
    boxes: Boxes
    peaks: Vectors  # the map's height there
    vectors: Vectors  # (crops, d): GAP(g) of each crop alone

    def of(self, direction: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.directions == direction)

    def where_still_firing(self, directions: Sequence[int], maps: Tensor, side: int) -> Crops:
        """The crops of these directions, numbered anew, in which their new `maps` fire.

        A map fires where it reaches half its peak in that photo.
        """
        kept, numbers = [], []
        for number, direction in enumerate(directions):
            crops = self.of(direction)
            large = upsample(maps[self.photo_indices[crops], number], side // 4).numpy()
            for crop, heat in zip(crops, large, strict=True):
                left, top, right, bottom = self.boxes[crop] // 4
                if heat[top : bottom + 1, left : right + 1].max(initial=0) > heat.max() / 2:
                    kept.append(crop)
                    numbers.append(number)
        return Crops(
            np.array(numbers, np.intp),
            self.photo_indices[kept],
            self.boxes[kept],
            self.peaks[kept],
            self.vectors[kept],
        )

    def replacing(self, directions: Sequence[int], others: Crops) -> Crops:
        """With `others` for these directions, which they number from 0."""
        stays = ~np.isin(self.directions, directions)
        return Crops(
            np.concatenate([self.directions[stays], np.array(directions)[others.directions]]),
            np.concatenate([self.photo_indices[stays], others.photo_indices]),
            np.concatenate([self.boxes[stays], others.boxes]),
            np.concatenate([self.peaks[stays], others.peaks]),
            np.concatenate([self.vectors[stays], others.vectors]),
        )

    def concept(self, component: int, patches: NDArray[np.intp], scores: Vectors) -> FittedConcept:
        return FittedConcept((component,), patches, scores, coherence(self.vectors[patches]))


def maps_of(engine: Engine, photos: Sequence[Photo], dictionary: Dictionary) -> Tensor:
    """(photos, r, h, w), on the host. One thread encodes a batch, so any machine gets the same."""

    def encode(grid: Tensor) -> Tensor:
        return dictionary.presence(grid, dictionary.encode_grid(grid)).cpu()

    batches = engine.activations(photos)
    parts = 4 if engine.device.type == "cpu" else 1
    return torch.cat(
        [maps for batch in batches for maps in engine.workers.map(encode, batch.grid.chunk(parts))]
    )


def peak_crops(
    engine: Engine, photos: Sequence[Photo], maps: Tensor, count: int, crop: int = CROP
) -> Crops:
    """One from each of a direction's `count` best photos, of those in which it fires at all."""
    heights = maps.amax((2, 3)).numpy()
    directions: list[int] = []
    photo_indices: list[int] = []
    for direction, of_direction in enumerate(heights.T):
        best = best_first(of_direction, count)
        photo_indices += best[of_direction[best] > 0].tolist()
        directions += [direction] * (len(photo_indices) - len(directions))
    if not directions:
        raise ExtractionError("None of the directions fires on any of these photos.")
    boxes = _squares_round_peaks(maps[photo_indices, directions], engine.side, crop)
    indices = np.array(photo_indices)
    vectors = _vectors_of(engine, photos, indices, boxes)
    return Crops(np.array(directions), indices, boxes, heights[indices, directions], vectors)


def _squares_round_peaks(maps: Tensor, side: int, crop: int) -> Boxes:
    """For maps (n, h, w). A square at the edge moves inwards, and keeps its size."""
    grid = max(PEAK_GRID, *maps.shape[1:])
    places = interpolate(maps[:, None], grid, mode="bicubic").flatten(1).argmax(1).numpy()
    centres = (np.column_stack([places % grid, places // grid]) + 0.5) * side / grid
    length = min(max(round(crop * side / IMAGENET.side), 1), side)
    corners = (centres - length / 2).round().clip(0, side - length).astype(np.int64)
    return np.hstack([corners, corners + length])


def _vectors_of(
    engine: Engine, photos: Sequence[Photo], indices: NDArray[np.intp], boxes: Boxes
) -> Vectors:
    side = engine.nearest_side(LOOK_SIDE)
    distinct, places = np.unique(np.column_stack([indices, boxes]), axis=0, return_inverse=True)
    by_photo = np.split(distinct[:, 1:], np.searchsorted(distinct[:, 0], range(1, len(photos))))
    return box_vectors(engine, photos, by_photo, lambda _: (side, side), ("square", side))[places]
