"""Choosing among a direction's crops by what each shows alone, without the rest of its photo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.dictionaries.interface import Dictionary
from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult, FittedConcept, best_first
from extraction.methods.interface import FitInput
from extraction.methods.steps.peak_crops import Crops, maps_of, peak_crops

CROPS_PER_PATCH = 3
ROUNDS = 4
RIVAL_WEIGHT = 0.7  # of a crop's likeness to the nearest other concept, against that to its own
SHARPNESS = 15  # of the step from "nearer to its own concept" to "nearer to another"


class SecondLook:
    def __init__(self, crops: Crops, patches: int) -> None:
        self._crops = crops
        self._patches = patches
        units = unit_rows(crops.vectors)
        self._vectors = unit_rows(units - units.mean(0))  # without what all crops share

    def directions_with_crops(self) -> list[int]:
        """Those that fire in two photos or more."""
        return [int(index) for index in np.flatnonzero(np.bincount(self._crops.directions) > 1)]

    def concepts(self, directions: Sequence[int]) -> list[FittedConcept]:
        """Each direction's crops that are most like each other, and least like another's.

        A concept's component is its place in `directions`.
        """
        candidates = [self._crops.of(direction) for direction in directions]
        chosen = candidates
        for _ in range(ROUNDS):
            likeness = self._likeness(unit_rows(self._means(chosen)))
            scores = [_lead(likeness[crops], place) for place, crops in enumerate(candidates)]
            best = [best_first(values, self._patches) for values in scores]
            chosen = [crops[indices] for crops, indices in zip(candidates, best, strict=True)]
        return [
            self._crops.concept(place, chosen[place], scores[place][best[place]])
            for place in range(len(directions))
        ]

    def most_distinct(self, directions: Sequence[int], count: int) -> list[int]:
        """Drops the direction that is most confused with the others, until `count` are left."""
        chosen = [concept.patches for concept in self.concepts(directions)]
        likeness = self._likeness(self._means(chosen))
        confusion = np.array(
            [
                expit(SHARPNESS * (likeness[crops] - likeness[crops, place, None])).mean(0)
                for place, crops in enumerate(chosen)
            ]
        )
        confusion += confusion.T
        kept = list(range(len(directions)))
        while len(kept) > count:
            kept.pop(int(confusion[np.ix_(kept, kept)].sum(1).argmax()))
        return [directions[place] for place in kept]

    def _likeness(self, means: Vectors) -> Vectors:
        """(crops, concepts). Not by BLAS, whose rounding depends on the number of cores."""
        likeness: Vectors = np.einsum("nd,rd->nr", self._vectors, means)
        return likeness

    def _means(self, groups: Sequence[NDArray[np.intp]]) -> Vectors:
        return np.stack([self._vectors[crops].mean(0) for crops in groups])


def _lead(likeness: Vectors, own: int) -> Vectors:
    """From the likeness of some crops to every concept, (crops, concepts)."""
    rival = np.delete(likeness, own, axis=1).max(1, initial=-1)
    lead: Vectors = likeness[:, own] - RIVAL_WEIGHT * rival
    return lead


def show_at_peaks(
    data: FitInput, directions: Vectors, kind: type[Dictionary], patches: int
) -> FitResult:
    """A concept for each direction that fires."""
    directions = np.asarray(directions, np.float32)
    channels = data.engine.cut.channels
    if directions.ndim != 2 or directions.shape[1] != channels:
        raise ExtractionError(
            f"Directions must have the shape (concepts, {channels}), not {directions.shape}."
        )
    dictionary = kind(torch.from_numpy(directions).to(data.engine.device).T)
    maps = maps_of(data.engine, data.photos, dictionary)
    crops = peak_crops(data.engine, data.photos, maps, CROPS_PER_PATCH * patches)
    look = SecondLook(crops, patches)
    shown = look.directions_with_crops()
    warnings = []
    if len(shown) < len(directions):
        warnings.append(
            f"{len(directions) - len(shown)} of the {len(directions)} directions fire in fewer "
            "than two photos, and have no concept."
        )
    concepts = look.concepts(shown) if shown else []
    return FitResult(
        concepts=[
            replace(concept, components=(row,))
            for concept, row in zip(concepts, shown, strict=True)
        ],
        directions=directions,
        photo_indices=crops.photo_indices,
        boxes=crops.boxes,
        warnings=warnings,
    )
