"""c-deletion: zero the pixels where concepts lie, and follow the class's logit."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor

from extraction.bundle import Estimate
from extraction.data.cache import Arrays, digest
from extraction.data.heat_maps import upsample
from extraction.data.pictures import Photo
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.metrics.results import Deletion, Step, estimate

PERCENTILE = 95
AREA = 0.2  # the share of a photo up to which the curve over the masked area is integrated
CUMULATIVE, ONE_AT_A_TIME, RANDOM_ORDER = CURVES = range(3)
PASSES_PER_PHOTO = 28  # those of ten concepts; more concepts are measured on fewer photos
MIN_PHOTOS = 30
Removal = frozenset[int]  # concepts, by their place in the order of importance


def c_deletion(
    engine: Engine,
    head: Head,
    photos: Sequence[Photo],
    maps: Tensor,
    class_index: int,
    seed: int,
    one_at_a_time: bool = True,
) -> Deletion:
    """`maps` are those of the clean photos, (n, concepts, h, w), most important concept first."""
    count = maps.shape[1]
    affordable = max(len(photos) * PASSES_PER_PHOTO // max(3 * count - 2, 1), MIN_PHOTOS)
    maps_of = dict(zip(photos[:affordable], maps, strict=False))

    def measure(group: Sequence[Photo]) -> Iterator[Arrays]:
        """For each photo, the logit and the masked share at every step: (curves, steps, 2)."""
        for photo, image in zip(group, engine.load(group), strict=True):
            steps = _removals(count, photo, seed, one_at_a_time)
            # The curves share some steps, which pass through the network once.
            distinct = list(dict.fromkeys(steps))
            masks = _masks_of(distinct, maps_of[photo].to(engine.device), engine.side)
            activations = engine.trunk.activations(image.where(~masks[:, None], 0))
            logits = head.logits(activations)[:, class_index]
            outcomes = torch.stack([logits, masks.float().mean((1, 2))], 1).cpu().numpy()
            values = outcomes[[distinct.index(removal) for removal in steps]]
            yield {"steps": values.reshape(len(CURVES), count + 1, 2)}

    settings = (digest(maps.numpy().tobytes()), class_index, seed, one_at_a_time)
    entries = engine.per_photo("c-deletion", settings, list(maps_of), measure)
    logits, shares = np.array([entry["steps"] for entry in entries]).T
    deletion = _summarise(logits, shares)
    return deletion if one_at_a_time else replace(deletion, one_at_a_time=[], top_advantage=None)


def concept_masks(maps: Tensor, side: int) -> Tensor:
    """Where each upsampled map is above its own 95th percentile: (concepts, side, side)."""
    large = upsample(maps, side)
    # The percentile lies between this pixel's value and the next, so both give the same mask.
    from_top = side * side - (side * side - 1) * PERCENTILE // 100
    return large > large.flatten(1).topk(from_top, sorted=False).values.amin(1)[:, None, None]


def mean_change_over_area(logits: NDArray[np.float32], shares: NDArray[np.float32]) -> Estimate:
    """The area under a curve of (steps, photos), over the masked share up to `AREA`, by `AREA`.

    Past a method's last concept its curve stays level, since there is no more to remove.
    """
    midpoints = (np.arange(200) + 0.5) / 200 * AREA
    curves = zip(shares.T, (logits - logits[0]).T, strict=True)
    return estimate(np.array([np.interp(midpoints, *curve).mean() for curve in curves]))


def _removals(count: int, photo: Photo, seed: int, one_at_a_time: bool) -> list[Removal]:
    """What each step of each curve removes. Every photo has a random order of its own."""
    shuffled = np.random.default_rng([seed, int(photo.checksum, 16)]).permutation(count).tolist()
    cumulative = [frozenset(range(step)) for step in range(count + 1)]
    singles = [frozenset(), *(frozenset([concept]) for concept in range(count))]
    random_order = [frozenset(shuffled[:step]) for step in range(count + 1)]
    return [*cumulative, *(singles if one_at_a_time else cumulative), *random_order]


def _masks_of(removals: list[Removal], maps: Tensor, side: int) -> Tensor:
    """The pixels that each removal zeroes: (removals, side, side)."""
    removed = [[concept in removal for concept in range(len(maps))] for removal in removals]
    masks = concept_masks(maps, side).flatten(1).float()
    return (torch.tensor(removed).to(masks) @ masks > 0).view(-1, side, side)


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
        cumulative=curve(CUMULATIVE),
        one_at_a_time=curve(ONE_AT_A_TIME),
        random_order=curve(RANDOM_ORDER),
        advantage=advantage,
        top_advantage=top_advantage,
        auc=mean_change_over_area(logits[:, CUMULATIVE], shares[:, CUMULATIVE]),
        random_auc=mean_change_over_area(logits[:, RANDOM_ORDER], shares[:, RANDOM_ORDER]),
        photos=len(clean),
    )
