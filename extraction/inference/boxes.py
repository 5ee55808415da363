"""The vectors of boxes in photos, each box passed through the network alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from extraction.data.cache import Arrays, digest
from extraction.data.pictures import Photo, View
from extraction.dictionaries.cosines import Vectors
from extraction.inference.engine import Engine
from extraction.inference.trunk import Shape
from extraction.inference.workers import batched
from extraction.progress import track

Boxes = NDArray[np.int64]  # (patches, 4): left, top, right, bottom in a photo's view
ShapeRule = Callable[[Sequence[int]], Shape]  # what a box is scaled to
PHOTOS_IN_MEMORY = 512


@dataclass(frozen=True, eq=False)
class _BoxedPhoto:
    photo: Photo
    boxes: Boxes

    @property
    def view_key(self) -> str:
        return digest(self.photo.view_key, self.boxes.tolist())

    def view(self, side: int) -> View:
        return self.photo.view(side)


def box_vectors(
    engine: Engine,
    photos: Sequence[Photo],
    boxes: Sequence[Boxes],
    shape_of: ShapeRule,
    settings: object,
) -> Vectors:
    """GAP(g) of each photo's boxes, in order: (patches, d). `settings` decide `shape_of`."""

    def embed_all(missing: Sequence[_BoxedPhoto]) -> Iterator[Arrays]:
        for chunk in batched(missing, PHOTOS_IN_MEMORY):
            ends = np.cumsum([len(boxed.boxes) for boxed in chunk])
            for of_one_photo in np.split(_embed_by_shape(engine, chunk, shape_of), ends[:-1]):
                yield {"vectors": of_one_photo}

    boxed = [_BoxedPhoto(*pair) for pair in zip(photos, boxes, strict=True) if len(pair[1])]
    entries = engine.shared.cached("patch vectors", settings, boxed, embed_all)
    none = np.empty((0, engine.cut.channels), np.float32)
    return np.concatenate([none, *(entry["vectors"] for entry in entries)])


def _embed_by_shape(engine: Engine, photos: Sequence[_BoxedPhoto], shape_of: ShapeRule) -> Vectors:
    """Patches of one shape share a batch, whichever photos they come from."""
    views = engine.upload(photos)
    crops: list[Tensor] = []
    indices_by_shape: defaultdict[Shape, list[int]] = defaultdict(list)
    for view, boxed in zip(views, photos, strict=True):
        for box in boxed.boxes.tolist():
            left, top, right, bottom = box
            indices_by_shape[shape_of(box)].append(len(crops))
            crops.append(view[None, top:bottom, left:right])

    def embed(batch: tuple[Shape, Sequence[int]]) -> Vectors:
        shape, indices = batch
        normalise = engine.network.preprocessing.normalise
        return engine.pooled([normalise(crops[index])[0] for index in indices], shape)

    batches = [
        (shape, batch)
        for shape, indices in indices_by_shape.items()
        for batch in batched(indices, engine.trunk.batch_size_for(shape))
    ]
    vectors = np.empty((len(crops), engine.cut.channels), np.float32)
    results = track(engine.workers.map(embed, batches), "patches", len(batches), unit="batch")
    for (_, indices), pooled in zip(batches, results, strict=True):
        vectors[indices] = pooled
    return vectors
