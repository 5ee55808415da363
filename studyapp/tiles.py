"""The images that players see: one size and format, named and dated so as to tell nothing."""

import hashlib
import io
import math
import os
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from PIL import ExifTags, Image, ImageOps

from extraction.bundle import write_whole
from studyapp.errors import StudyError

SIDE = 192
GROUND = (224, 224, 224)
MAX_PIXELS = 80_000_000
CACHE_SECONDS = 365 * 24 * 3600  # a name stands for one content
HARMLESS_INFO = {"jfif", "jfif_version", "jfif_unit", "jfif_density"}


class RenderedTiles(NamedTuple):
    whole: bytes  # unstretched, centred on a neutral square
    square: bytes  # its centre, filling the square
    shape: float  # the logarithm of width over height


class Inspection(NamedTuple):
    is_uniform: bool  # whole, and of the one size and format
    has_metadata: bool


def tile_path(name: str) -> Path:
    folder: Path = settings.TILE_DIR
    return folder / f"{name}.jpg"


def render_tiles(patch_file: bytes) -> RenderedTiles:
    with Image.open(io.BytesIO(patch_file), formats=("JPEG", "PNG", "WEBP")) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"over the limit of {MAX_PIXELS // 10**6} megapixels")
        file.draft(None, (2 * SIDE, 2 * SIDE))
        patch = _upright(file)
    if patch.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255 rather than scale it
        patch = patch.point(lambda value: value / 257)
    patch = patch.convert("RGBA" if patch.has_transparency_data else "RGB")
    width, height = (max(1, round(side * SIDE / max(patch.size))) for side in patch.size)
    whole = _on_ground(patch.resize((width, height), Image.Resampling.BICUBIC))
    square = whole if width == height else _on_ground(ImageOps.fit(patch, (SIDE, SIDE)))
    return RenderedTiles(whole, square, math.log(width / height))


def store_tile(tile: bytes) -> str:
    name = _name_of(tile)
    if not is_intact(name):
        write_whole(tile_path(name), tile)
        undate(tile_path(name))
    return name


def undate(path: Path) -> None:
    """A proxy's Last-Modified would show which tiles came together."""
    os.utime(path, (0, 0))


def is_intact(name: str) -> bool:
    path = tile_path(name)
    return path.is_file() and _name_of(path.read_bytes()) == name


def intact_tile_path(name: str) -> Path:
    if not is_intact(name):
        raise StudyError(
            f"The image {name} is missing or damaged. Import its concepts again, or export only "
            "files without images."
        )
    return tile_path(name)


def inspect_tile(name: str) -> Inspection:
    if not is_intact(name):
        return Inspection(is_uniform=False, has_metadata=False)
    with Image.open(tile_path(name)) as tile:
        return _inspect(tile)


def is_tile(content: bytes, name: str) -> bool:
    """Whether a file from elsewhere is a tile such as this site makes, under its right name."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG",)) as tile:
            if _inspect(tile) != Inspection(is_uniform=True, has_metadata=False):
                return False
            tile.draft(None, (1, 1))
            tile.load()
    except Exception:  # decoders raise all kinds
        return False
    return _name_of(content) == name


def patch_in(name: str, shape: float) -> Image.Image:
    """A tile without its grey margins, at a quarter of its side, which decodes fastest."""
    with Image.open(tile_path(name), formats=("JPEG",)) as tile:
        tile.draft(None, (SIDE // 4, SIDE // 4))
        side = tile.width
        left, top = (
            min(math.ceil(side * (1 - math.exp(min(shrinking, 0))) / 2), side // 2 - 1)
            for shrinking in (shape, -shape)
        )
        return tile.crop((left, top, side - left, side - top))


def _inspect(tile: Image.Image) -> Inspection:
    is_uniform = (tile.format, tile.mode, tile.size) == ("JPEG", "RGB", (SIDE, SIDE))
    return Inspection(is_uniform, has_metadata=bool(tile.info.keys() - HARMLESS_INFO))


def _upright(picture: Image.Image) -> Image.Image:
    """`exif_transpose` writes the other tags anew and fails on a mistyped one, so it sees none."""
    orientation = picture.getexif().get(ExifTags.Base.Orientation)
    bare = picture.copy()
    bare.info = {name: value for name, value in bare.info.items() if name == "transparency"}
    bare.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(bare)


def _name_of(tile: bytes) -> str:
    return hashlib.sha256(tile).hexdigest()[:32]


def _on_ground(picture: Image.Image) -> bytes:
    tile = Image.new("RGB", (SIDE, SIDE), GROUND)
    corner = ((SIDE - picture.width) // 2, (SIDE - picture.height) // 2)
    tile.paste(picture, corner, picture if picture.mode == "RGBA" else None)
    buffer = io.BytesIO()
    tile.save(buffer, "JPEG", quality=80, optimize=True)
    return buffer.getvalue()
