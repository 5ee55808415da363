"""Visual-TCAV (De Santis et al., 2024). A concept is any set of example images.

An image's emblem is how strongly it shows a concept where it shows it. A concept's map runs from
the negatives' median emblem to its examples'.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from extraction.attribution.interface import Attribution
from extraction.data.cache import Arrays, digest
from extraction.data.listing import shuffled_files
from extraction.data.pictures import Example, Photo, Picture
from extraction.data.selection import select_enough
from extraction.dictionaries.semi_nmf import SemiNmf
from extraction.inference.engine import Engine
from extraction.inference.head import Head, LinearHead
from extraction.models.activations import Activations
from extraction.progress import Warn, track
from extraction.settings import Sampling
from extraction.shared.measures import VISUAL_TCAV

STEPS = 50
MAX_EXAMPLES = 500  # a concept
EPSILON = 1e-7


@dataclass(frozen=True)
class Negatives:
    mean: NDArray[np.float32]  # of GAP(F), (d,)
    pictures: Sequence[Picture]  # all of them, or a sample


@dataclass(frozen=True)
class VisualTcav:
    head: Head
    cavs: Tensor  # v, (concepts, d)
    low: Tensor  # (concepts,): the negatives' median emblem
    high: Tensor  # and the examples'
    is_signed: bool = False  # the layer
    measure: str = VISUAL_TCAV

    def attribute(self, activations: Activations, classes: Sequence[int]) -> Attribution:
        raw = _raw_maps(activations.grid, self.cavs)
        low, span = self.low[:, None, None], (self.high - self.low)[:, None, None]
        heat = torch.where(span > 0, ((raw - low) / span).clamp(0, 1), 0)
        shares = self._class_shares(activations, classes)
        positive_weights, negative_weights = self._channel_weights()
        by_photo = []
        photos = track(activations.split(1), "Visual-TCAV", len(activations))
        for photo, photo_heat, photo_shares in zip(photos, heat, shares, strict=True):
            credit = integrated_gradients(self.head, photo, classes).relu().flatten(2)
            scale = photo_shares / (credit.sum((1, 2)) + EPSILON)
            is_positive = photo.grid[0].flatten(1) >= 0
            weighted = positive_weights @ (credit * is_positive)
            if self.is_signed:
                weighted += negative_weights @ (credit * ~is_positive)
            in_concepts = (weighted * photo_heat.flatten(1)).sum(2)
            by_photo.append(in_concepts.T * scale)
        attributions = torch.stack(by_photo)
        return Attribution(raw, heat, attributions, attributions, self._contrast(activations.grid))

    def _contrast(self, grid: Tensor) -> Tensor | None:
        """Maps that tell each concept from its siblings, which share most of a CAV: their class.

        The CAVs compete to rebuild each position, by non-negative least squares.
        """
        if len(self.cavs) < 2:
            return None
        rivals = SemiNmf(torch.nn.functional.normalize(self.cavs, dim=1).T)
        maps = rivals.encode_grid(grid)
        return rivals.presence(grid, maps) if self.is_signed else maps

    def _channel_weights(self) -> tuple[Tensor, Tensor]:
        """q for positive activations, and on a signed layer for negative ones: (concepts, d)."""
        largest = (self.cavs.abs() if self.is_signed else self.cavs).amax(1, keepdim=True)
        scaled = self.cavs / largest.clamp(min=1e-30)
        return scaled.relu(), (-scaled).relu()

    def _class_shares(self, activations: Activations, classes: Sequence[int]) -> Tensor:
        """What each class gains over f(0), as a share of the largest gain: (n, classes)."""
        blank = activations.blank()
        logits = self.head.logits(Activations.concatenate([blank, activations]))
        gains = (logits[len(blank) :] - logits[: len(blank)]).relu()
        return gains[:, list(classes)] / gains.amax(1, keepdim=True).clamp(min=1e-30)


def integrated_gradients(
    head: Head, photo: Activations, classes: Sequence[int], steps: int = STEPS
) -> Tensor:
    """F ⊙ the mean gradient along tF, by the trapezoid rule: (classes, d, h, w) for one photo."""
    grid = photo.grid[0]
    if isinstance(head, LinearHead):
        return grid * head.gradients(photo, classes)[0]
    path = torch.linspace(0, 1, steps + 1, device=grid.device)[:, None, None, None] * grid
    gradients = head.gradients(photo.with_grid(path), classes)
    return grid * (gradients.sum(0) - (gradients[0] + gradients[-1]) / 2) / steps


def mean_vector(engine: Engine, negatives: Sequence[Picture]) -> NDArray[np.float32]:
    """The mean of GAP(g) over the negatives: (d,)."""

    def pool(pictures: Sequence[Picture]) -> Iterator[Arrays]:
        for grid in engine.grids(engine.load(pictures)):
            yield {"vector": grid.mean((1, 2))}

    entries = engine.shared.per_photo("negatives", None, negatives, pool)
    mean: NDArray[np.float32] = np.stack([entry["vector"] for entry in entries]).mean(0)
    return mean


def read_negatives(
    engine: Engine, folders: Sequence[Path], seed: int, warn: Warn, exclude: Sequence[Photo] = ()
) -> Negatives:
    excluded = {photo.path for photo in exclude}
    files = [path for path in shuffled_files(folders, seed) if path not in excluded]
    photos = select_enough(files, Sampling.max_negatives, engine.cache, "negatives", warn, exclude)
    sums = [batch.grid.mean((2, 3)).sum(0) for batch in engine.activations(photos)]
    return Negatives((torch.stack(sums).sum(0) / len(photos)).cpu().numpy(), photos)


def calibrate(
    engine: Engine, head: Head, concepts: Sequence[Sequence[Example]], negatives: Negatives
) -> VisualTcav:
    """Learn each concept's vector and range. The result is cached by the images' content."""
    section = engine.shared.cache_section("Visual-TCAV", None)
    groups = [*concepts, negatives.pictures]
    checksums = [[picture.view_key for picture in group] for group in groups]
    key = digest(checksums, negatives.mean.tobytes())
    arrays = section.get(key)
    if arrays is None:
        arrays = _learn(engine, concepts, negatives)
        section.put(key, arrays)
    tensors = {name: torch.from_numpy(array).to(engine.device) for name, array in arrays.items()}
    return VisualTcav(head, tensors["v"], tensors["low"], tensors["high"], engine.cut.is_signed)


def _learn(engine: Engine, concepts: Sequence[Sequence[Example]], negatives: Negatives) -> Arrays:
    negative_mean = torch.from_numpy(negatives.mean).to(engine.device)
    vectors, high = [], []
    for examples in track(concepts, "learning concepts", len(concepts), unit="concept"):
        grids = torch.cat([batch.grid for batch in engine.activations(examples, keep=False)])
        cav = grids.mean((0, 2, 3)) - negative_mean
        vectors.append(cav)
        high.append(_emblems(grids, cav[None]).cpu().quantile(0.5))
    cavs = torch.stack(vectors)
    emblems = [_emblems(batch.grid, cavs) for batch in engine.activations(negatives.pictures)]
    tensors = {
        "v": cavs,
        "low": torch.cat(emblems).cpu().quantile(0.5, dim=0),
        "high": torch.stack(high),
    }
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _raw_maps(grids: Tensor, cavs: Tensor) -> Tensor:
    """(v · F)⁺: (n, concepts, h, w)."""
    return (cavs @ grids.flatten(2)).relu().view(len(grids), -1, *grids.shape[2:])


def _emblems(grids: Tensor, cavs: Tensor) -> Tensor:
    """(n, concepts)."""
    raw = _raw_maps(grids, cavs)
    return raw.square().sum((2, 3)) / (raw.sum((2, 3)) + EPSILON)
