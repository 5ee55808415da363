"""The per-photo work of ABC: each photo's boxes and their vectors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from extraction.data.cache import Arrays
from extraction.data.pictures import Photo
from extraction.dictionaries.cosines import Vectors
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.trunk import Shape
from extraction.inference.workers import batched
from extraction.methods.abc.channels import cluster_maps
from extraction.methods.abc.segments import patch_boxes
from extraction.progress import track

if TYPE_CHECKING:
    from extraction.methods.abc import Abc, Segmentation

Boxes = NDArray[np.int64]  # (patches, 4)
SIDE_STEP = 32  # patch sides round to this, so that batches of one shape form
REFERENCE_SIDE = 224  # the input size for which `patch_side` is given
PHOTOS_IN_MEMORY = 512


def find_boxes(settings: Segmentation, engine: Engine, photos: Sequence[Photo]) -> list[Boxes]:
    """Each photo's boxes. Its cluster maps are cached apart, so new SLIC settings need no pass."""

    def cluster(group: Sequence[Photo]) -> Iterator[Arrays]:
        for grid in engine.grids(engine.load(group)):
            yield {"maps": cluster_maps(grid, settings, engine.device)}

    clusters = engine.per_photo("ABC clusters", (settings.clusters, settings.tsne), photos, cluster)
    maps_of = {photo: entry["maps"] for photo, entry in zip(photos, clusters, strict=True)}

    def segment(group: Sequence[Photo]) -> Iterator[Arrays]:
        for photo in group:
            boxes = patch_boxes(maps_of[photo], settings, engine.side)
            yield {"boxes": np.array(boxes, np.int64).reshape(-1, 4)}

    entries = engine.per_photo("ABC segments", settings, photos, segment, group_size=1)
    return [entry["boxes"] for entry in entries]


def embed_patches(
    settings: Abc, engine: Engine, photos: Sequence[Photo], boxes: Sequence[Boxes]
) -> Vectors:
    """GAP(g(patch)) for every box of every photo: (patches, d)."""
    boxes_of = dict(zip(photos, boxes, strict=True))
    area = (settings.patch_side * engine.side / REFERENCE_SIDE) ** 2

    def embed_all(missing: Sequence[Photo]) -> Iterator[Arrays]:
        smallest = _smallest_side(engine)
        for chunk in batched(missing, PHOTOS_IN_MEMORY):
            chunk_boxes = [boxes_of[photo] for photo in chunk]
            vectors = _embed_by_shape(engine, chunk, chunk_boxes, area, smallest)
            ends = np.cumsum([len(photo_boxes) for photo_boxes in chunk_boxes])
            for of_one_photo in np.split(vectors, ends[:-1]):
                yield {"vectors": of_one_photo}

    depends_on = (settings.segmentation, settings.patch_side)
    entries = engine.cached("ABC vectors", depends_on, photos, embed_all)
    return np.concatenate([entry["vectors"] for entry in entries])


def patch_shape(box: Sequence[int], area: float, smallest: int) -> Shape:
    """The height and width that a box is scaled to: about `area`, at about its own aspect."""
    left, top, right, bottom = box
    height, width = bottom - top, right - left
    steps_per_pixel = (area / (height * width)) ** 0.5 / SIDE_STEP
    return (
        max(round(height * steps_per_pixel) * SIDE_STEP, smallest),
        max(round(width * steps_per_pixel) * SIDE_STEP, smallest),
    )


def _embed_by_shape(
    engine: Engine, photos: Sequence[Photo], boxes: Sequence[Boxes], area: float, smallest: int
) -> Vectors:
    """Patches of one shape share a batch, whichever photos they come from."""
    views = engine.workers.map(lambda photo: photo.view(engine.side), photos)
    crops: list[NDArray[np.uint8]] = []
    indices_by_shape: defaultdict[Shape, list[int]] = defaultdict(list)
    for view, photo_boxes in zip(views, boxes, strict=True):
        for box in photo_boxes.tolist():
            left, top, right, bottom = box
            indices_by_shape[patch_shape(box, area, smallest)].append(len(crops))
            crops.append(view[top:bottom, left:right])

    def embed(batch: tuple[Shape, Sequence[int]]) -> Vectors:
        shape, indices = batch
        return engine.pooled([engine.normalise(crops[index][None])[0] for index in indices], shape)

    batches = [
        (shape, batch)
        for shape, indices in indices_by_shape.items()
        for batch in batched(indices, engine.trunk.batch_size)
    ]
    vectors = np.empty((len(crops), engine.cut.channels), np.float32)
    results = track(engine.workers.map(embed, batches), "ABC patches", len(batches), unit="batch")
    for (_, indices), pooled in zip(batches, results, strict=True):
        vectors[indices] = pooled
    return vectors


def _smallest_side(engine: Engine) -> int:
    for side in range(SIDE_STEP, engine.side, SIDE_STEP):
        if engine.cut.accepts(side):
            return side
    raise ExtractionError(
        f"ABC passes patches of many sizes through the network, but up to layer "
        f"{engine.cut.layer.name} it accepts none smaller than its own input."
    )
