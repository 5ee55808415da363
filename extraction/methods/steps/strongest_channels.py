"""The single channels that matter most to a class, with the crops round their peaks."""

import numpy as np
import torch
from torch import Tensor

from extraction.dictionaries.cosines import Vectors
from extraction.errors import ExtractionError
from extraction.inference.head import build_head
from extraction.methods.interface import FitInput, default_dictionary
from extraction.methods.steps.peak_crops import Crops, maps_of, peak_crops


def strongest_channels(data: FitInput, count: int) -> Vectors:
    """As unit vectors, (count, d). On a signed layer, a channel's negative side is one too."""
    channels = data.engine.cut.channels
    if count > channels:
        raise ExtractionError(f"This layer has only {channels} channels, and not {count}.")
    sides = _contributions(data)[: 2 if data.engine.cut.is_signed else 1]
    best, side_of_channel = sides.max(0)
    chosen = best.argsort(descending=True, stable=True)[:count].numpy()
    directions = np.zeros((count, channels), np.float32)
    directions[np.arange(count), chosen] = 1 - 2 * side_of_channel.numpy()[chosen]
    return directions


def channel_crops(data: FitInput, directions: Vectors, patches: int) -> Crops:
    kind = default_dictionary(data.engine.cut)
    dictionary = kind(torch.from_numpy(directions).to(data.engine.device).T)
    maps = maps_of(data.engine, data.photos, dictionary)
    return peak_crops(data.engine, data.photos, maps, patches)


def _contributions(data: FitInput) -> Tensor:
    """Activation times the logit's gradient, summed over positive and negative values: (2, d).

    An encoder has no logit, so there it is the activations' size.
    """
    engine, index = data.engine, data.class_index
    head = None if index is None else build_head(engine.cut, engine.device)
    sums = []
    for batch in engine.activations(data.photos):
        grid = batch.grid
        credit = (
            grid * head.gradients(batch, [index])[:, 0]
            if head and index is not None
            else grid.abs()
        )
        sums.append(torch.stack([(credit * side).sum((0, 2, 3)) for side in (grid > 0, grid < 0)]))
    return torch.stack(sums).sum(0).cpu()
