"""From a cluster map to the box of its best segment."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from skimage.segmentation import slic

from extraction.bundle import Box
from extraction.data.heat_maps import upsample
from extraction.methods.abc.ward import Floats

if TYPE_CHECKING:
    from extraction.methods.abc import Segmentation


def patch_boxes(maps: Floats, settings: Segmentation, side: int) -> list[tuple[int, ...]]:
    """The distinct boxes (left, top, right, bottom) of `maps`, in a view of `side` pixels."""
    grid = max(settings.grid, *maps.shape[1:])
    heats = upsample(torch.from_numpy(maps), grid).numpy()
    boxes = [_best_box(heat, settings) for heat in heats if np.ptp(heat) > 0]
    return list(dict.fromkeys(tuple(round(edge * side / grid) for edge in box) for box in boxes))


def _best_box(heat: Floats, settings: Segmentation) -> Box:
    """Round the segment S, of any resolution, with the highest |S ∩ active|² / |S|."""
    heat = (heat - heat.min()) / np.ptp(heat)
    # Upsampling makes the border flat, so the top 5% can all tie: they count as active.
    active = (heat >= np.percentile(heat, settings.percentile)).ravel()
    best_score, best_segment = -1.0, np.zeros_like(heat, bool)
    for count in settings.segments:
        segments = slic(heat, count, settings.compactness, channel_axis=None, start_label=0)
        scores = np.bincount(segments.ravel(), active) ** 2 / np.bincount(segments.ravel())
        if scores.max() > best_score:
            best_score, best_segment = scores.max(), segments == scores.argmax()
    rows, columns = np.nonzero(best_segment)
    return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1
