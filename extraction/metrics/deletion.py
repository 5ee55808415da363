"""c-deletion: zero the pixels where concepts lie, and follow the class's logit."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from extraction.data.cache import Arrays, digest
from extraction.data.heat_maps import upsample
from extraction.data.pictures import Photo
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.metrics.results import Deletion, Step, estimate

PERCENTILE = 95
BATCH = 32  # masked images in memory at a time
CUMULATIVE, ONE_AT_A_TIME, RANDOM_ORDER = CURVES = range(3)
Removal = frozenset[int]  # concepts, by their place in the order of importance


def c_deletion(
    engine: Engine, head: Head, photos: Sequence[Photo], maps: Tensor, class_index: int, seed: int
) -> Deletion:
    """`maps` are those of the clean photos, (n, concepts, h, w), most important concept first."""
    maps_of = dict(zip(photos, maps, strict=True))
    count = maps.shape[1]

    def measure(group: Sequence[Photo]) -> Iterator[Arrays]:
        """For each photo, the logit and the masked share at every step: (curves, steps, 2)."""
        steps = {photo: _removals(count, photo, seed) for photo in group}
        # The curves share some steps, which pass through the network once.
        distinct = {photo: list(dict.fromkeys(steps[photo])) for photo in group}
        masked = _masked_images(engine, distinct, maps_of)
        outcomes = iter(_logits_and_shares(engine, head, masked, class_index))
        for photo in group:
            outcome_of = {removal: next(outcomes) for removal in distinct[photo]}
            values = np.array([outcome_of[removal] for removal in steps[photo]])
            yield {"steps": values.reshape(len(CURVES), count + 1, 2)}

    settings = (digest(maps.numpy().tobytes()), class_index, seed)
    entries = engine.per_photo("c-deletion", settings, photos, measure)
    logits, shares = np.array([entry["steps"] for entry in entries]).T
    return _summarise(logits, shares)


def concept_masks(maps: Tensor, side: int) -> Tensor:
    """Where each upsampled map is above its own 95th percentile: (concepts, side, side)."""
    large = upsample(maps, side)
    # The percentile lies between this pixel's value and the next, so both give the same mask.
    rank = (side * side - 1) * PERCENTILE // 100 + 1
    return large > large.flatten(1).kthvalue(rank).values[:, None, None]


def _removals(count: int, photo: Photo, seed: int) -> list[Removal]:
    """What each step of each curve removes. Every photo has a random order of its own."""
    shuffled = np.random.default_rng([seed, int(photo.checksum, 16)]).permutation(count).tolist()
    cumulative = [frozenset(range(step)) for step in range(count + 1)]
    one_at_a_time = [frozenset(), *(frozenset([concept]) for concept in range(count))]
    random_order = [frozenset(shuffled[:step]) for step in range(count + 1)]
    return [*cumulative, *one_at_a_time, *random_order]


def _masked_images(
    engine: Engine, removals: dict[Photo, list[Removal]], maps_of: dict[Photo, Tensor]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each photo under each of its removals, with the share of its pixels that this zeroes."""
    photos = list(removals)
    for photo, image in zip(photos, engine.load(photos), strict=True):
        masks = concept_masks(maps_of[photo].to(engine.device), engine.side)
        for removal in removals[photo]:
            mask = masks[list(removal)].any(0)
            yield image.where(~mask, 0), mask.sum() / mask.numel()


def _logits_and_shares(
    engine: Engine, head: Head, masked: Iterator[tuple[Tensor, Tensor]], class_index: int
) -> NDArray[np.float32]:
    """(images, 2), on the host."""
    logits, shares = [], []
    while batch := list(islice(masked, BATCH)):
        activations = engine.trunk.activations([image for image, _ in batch], BATCH)
        logits.append(head.logits(activations)[:, class_index])
        shares += [share for _, share in batch]
    return torch.stack([torch.cat(logits), torch.stack(shares)], 1).cpu().numpy()


def _summarise(logits: NDArray[np.float32], shares: NDArray[np.float32]) -> Deletion:
    """Both are (steps, curves, photos)."""
    clean = logits[0, CUMULATIVE]

    def curve(index: int) -> list[Step]:
        return [
            Step(float(values.mean()), estimate(values - clean), float(masked.mean()))
            for values, masked in zip(logits[:, index], shares[:, index], strict=True)
        ]

    advantage = top_advantage = None
    if len(logits) > 2:  # a single concept has no order
        between_ends = logits[1:-1]
        gaps = between_ends[:, RANDOM_ORDER] - between_ends[:, CUMULATIVE]
        advantage = estimate(gaps.mean(0))
        singles = logits[1:, ONE_AT_A_TIME]
        top_advantage = estimate(singles.mean(0) - singles[0])
    return Deletion(
        curve(CUMULATIVE), curve(ONE_AT_A_TIME), curve(RANDOM_ORDER), advantage, top_advantage
    )
