"""Patches as a bundle holds them: JPEG files, cut from the full-size photo."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image

from extraction.bundle import Box
from extraction.data.pictures import Photo, on_grey


@dataclass(frozen=True)
class Cutout:
    box: Box  # in the upright photo's pixels
    mask: Image.Image | None = None  # of the box, at any size; the rest becomes grey


def cut_patches(photo: Photo, cutouts: Mapping[str, Cutout]) -> dict[str, bytes]:
    """By the same file names."""
    image = photo.image()
    image.info.clear()  # a photo's comment must not travel with its patches
    files = {}
    for file, cutout in cutouts.items():
        patch = image.crop(cutout.box)
        if cutout.mask:
            patch = on_grey(patch, cutout.mask.convert("L").resize(patch.size))
        files[file] = jpeg(patch)
    return files


def jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()
