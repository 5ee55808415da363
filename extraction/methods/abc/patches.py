"""The per-photo work of ABC: each photo's boxes and their vectors."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from extraction.data.cache import Arrays
from extraction.data.pictures import Photo
from extraction.dictionaries.cosines import Vectors
from extraction.inference.boxes import Boxes, box_vectors
from extraction.inference.engine import Engine
from extraction.inference.trunk import Shape
from extraction.methods.abc.channels import cluster_maps, rectified
from extraction.methods.abc.segments import patch_boxes
from extraction.methods.abc.ward import Floats
from extraction.models.cut import SIDE_STEP

if TYPE_CHECKING:
    from extraction.methods.abc import Abc, Segmentation

REFERENCE_SIDE = 224  # the input size for which `patch_side` is given


def find_boxes(settings: Segmentation, engine: Engine, photos: Sequence[Photo]) -> list[Boxes]:
    """Each photo's boxes. Its cluster maps are cached apart, so new SLIC settings need no pass."""

    def cluster(grid: Floats) -> Arrays:
        return {"maps": cluster_maps(rectified(grid) if engine.cut.is_signed else grid, settings)}

    def pass_and_cluster(group: Sequence[Photo]) -> Iterator[Arrays]:
        return engine.workers.on_host(cluster, engine.grids(engine.load(group)))

    depends_on = (settings.clusters, settings.tsne)
    clusters = engine.per_photo("ABC clusters", depends_on, photos, pass_and_cluster)
    maps_of = {photo: entry["maps"] for photo, entry in zip(photos, clusters, strict=True)}

    def segment(photo: Photo) -> Arrays:
        boxes = patch_boxes(maps_of[photo], settings, engine.side)
        return {"boxes": np.array(boxes, np.int64).reshape(-1, 4)}

    entries = engine.cached(
        "ABC segments", settings, photos, partial(engine.workers.on_host, segment)
    )
    return [entry["boxes"] for entry in entries]


def embed_patches(
    settings: Abc, engine: Engine, photos: Sequence[Photo], boxes: Sequence[Boxes]
) -> Vectors:
    """GAP(g(patch)) for every box of every photo: (patches, d).

    A network that takes only its own input size gets each patch stretched to that.
    """
    area = (settings.patch_side * engine.side / REFERENCE_SIDE) ** 2

    def shape_of(box: Sequence[int]) -> Shape:
        smallest = engine.cut.smallest_side
        return patch_shape(box, area, smallest) if smallest else (engine.side, engine.side)

    return box_vectors(engine, photos, boxes, shape_of, settings.patch_side)


def patch_shape(box: Sequence[int], area: float, smallest: int) -> Shape:
    """The height and width that a box is scaled to: about `area`, at about its own aspect."""
    left, top, right, bottom = box
    height, width = bottom - top, right - left
    steps_per_pixel = (area / (height * width)) ** 0.5 / SIDE_STEP
    return (
        max(round(height * steps_per_pixel) * SIDE_STEP, smallest),
        max(round(width * steps_per_pixel) * SIDE_STEP, smallest),
    )
