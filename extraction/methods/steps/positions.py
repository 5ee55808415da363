"""A sample of the grid positions of some photos."""

import math
from collections.abc import Sequence

import numpy as np

from extraction.data.pictures import Photo
from extraction.dictionaries.cosines import Vectors
from extraction.inference.engine import Engine


def sample_positions(engine: Engine, photos: Sequence[Photo], count: int, seed: int) -> Vectors:
    """At least `count` rows, if there are that many, and equally many from each photo."""
    rng = np.random.default_rng(seed)
    _, height, width = engine.cut.grid_shape
    per_photo = min(math.ceil(count / len(photos)), height * width)
    rows = [
        grid[:, rng.choice(height * width, per_photo, replace=False)].T
        for batch in engine.activations(photos)
        for grid in batch.grid.flatten(2).cpu().numpy()
    ]
    return np.concatenate(rows)
