"""`write_bundle`, for concepts that another program has found."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from extraction.bundle import ARRAYS, FORMAT, UNSTATED, Bundle, BundleError, Manifest, plain_reason
from extraction.data.cutouts import Cutout, cut_patches
from extraction.data.decoding import examine
from extraction.data.pictures import Photo
from extraction.pipeline.extract.packing import arrays_file
from extraction.shared.file_names import printable
from extraction.shared.measures import SOBOL

BoxInPhoto = tuple[str | os.PathLike[str], Sequence[float]]


def write_bundle(
    folder: str | os.PathLike[str],
    concepts: Mapping[str, Iterable[BoxInPhoto]],
    *,
    method: str,
    class_name: str,
    model: str = UNSTATED,
    layer: str = UNSTATED,
    directions: ArrayLike | None = None,
) -> Bundle:
    """Cut each concept's patches, best first, from their photos, and save them as a bundle.

    A box is left, top, right, bottom in the pixels of the upright photo. With `directions`, one
    row for each concept, `evaluate` also gives Sobol indices and Faith.
    """
    photos: dict[Path, Photo] = {}
    sources: dict[Photo, str] = {}
    cutouts: defaultdict[Photo, dict[str, Cutout]] = defaultdict(dict)
    records = []
    for number, (name, boxes) in enumerate(concepts.items()):
        patches = []
        for rank, (path, box) in enumerate(boxes):
            path = Path(path).resolve()
            photo = photos[path] = photos.get(path) or _read_photo(path)
            if photo not in sources:
                sources[photo] = _source_name(path, len(sources), sources.values())
            file = f"patches/{number:03d}-{rank:04d}.jpg"
            cutout = cutouts[photo][file] = _cutout(photo, box)
            patches.append(
                {"file": file, "source": sources[photo], "box": cutout.box, "score": -rank}
            )
        records.append(
            {"name": name, "patches": patches, "components": [] if directions is None else [number]}
        )
    fields: dict[str, object] = {
        "format": FORMAT,
        "method": method,
        "model": model,
        "layer": layer,
        "class_name": class_name,
        "concepts": records,
        "photos": {source: photo.checksum for photo, source in sources.items()},
    }
    files = {
        file: content
        for photo in cutouts
        for file, content in cut_patches(photo, cutouts[photo]).items()
    }
    if directions is not None:
        rows = np.asarray(directions, np.float32)
        if rows.ndim != 2 or len(rows) != len(records) or UNSTATED in (model, layer):
            raise BundleError("Directions need one row for each concept, a model and a layer.")
        files[ARRAYS] = arrays_file(directions=rows)
        fields.update(explainer=SOBOL, dictionary="semi-nmf" if rows.min() < 0 else "nmf")
    try:
        bundle = Bundle(msgspec.convert(fields, Manifest), files)
    except msgspec.ValidationError as error:
        raise BundleError(f"These concepts make no bundle: {plain_reason(error)}.") from error
    bundle.save(folder)
    return bundle


def _read_photo(path: Path) -> Photo:
    try:
        facts = examine(path)
        return Photo(path, hashlib.sha256(path.read_bytes()).hexdigest(), facts.size, facts.bits)
    except Exception as error:  # decoders raise all kinds
        raise BundleError(f"{printable(path)} is not a usable photo: {error}") from error


def _source_name(path: Path, number: int, taken: Iterable[str]) -> str:
    """No more of the path than `extract` gives away."""
    name = printable(f"{path.parent.name}/{path.name}")
    return f"{number}/{name}" if name in taken else name


def _cutout(photo: Photo, box: Sequence[float]) -> Cutout:
    width, height = photo.size
    if len(box) == 4:
        left, top, right, bottom = (round(float(edge)) for edge in box)
        if 0 <= left < right <= width and 0 <= top < bottom <= height and max(box) > 1:
            return Cutout((left, top, right, bottom))
    raise BundleError(
        f"The box {tuple(box)} is not left, top, right, bottom in pixels within "
        f"{printable(photo.path)}, which is {width} x {height}."
    )
