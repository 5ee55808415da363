"""From an image file to upright 8-bit RGB."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, PLANAR_CONFIGURATION

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM", "JPEG2000")
EXIF_ORIENTATION = 0x0112
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
QUARTER_TURNS = (5, 6, 7, 8)
SENSOR_BITS = (8, 10, 12, 14, 16)
DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")  # Pillow's names for such pixels in a file

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


@dataclass(frozen=True)
class PhotoFacts:
    size: tuple[int, int]  # width and height, upright
    bits: int | None  # that the brightest value of a 16-bit file needs; None for other files


def decode(
    path: Path | IO[bytes], at_least: int | None = None, bits: int | None = None
) -> Image.Image:
    """The photo, upright and in 8-bit RGB. A JPEG may come smaller, down to `at_least` a side.

    A 16-bit file's values use `bits`, or else as many as its brightest needs.
    """
    with Image.open(path, formats=FORMATS) as file:
        if at_least:
            file.draft(None, (at_least, at_least))
        deep = _deep_values(file, path)
        image = file.copy() if deep is None else _to_eight_bits(deep, bits, file)
        # Not ImageOps.exif_transpose: it rewrites the other tags, and fails on a mistyped one.
        turn = TO_UPRIGHT.get(_orientation(file))
    if turn is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def examine(path: Path) -> PhotoFacts:
    """Raises whatever the decoder does if the photo cannot be used."""
    with Image.open(path, formats=FORMATS) as file:
        if file.width * file.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if file.mode == "F" or (file.mode, file.format) == ("I", "TIFF"):
            raise ValueError("its signed or 32-bit pixels have no known range")
        width, height = file.size
        deep = _deep_values(file, path)
        turned = _orientation(file) in QUARTER_TURNS
    decode(path, at_least=64)  # only decoding finds a file that was cut short
    size = (height, width) if turned else (width, height)
    return PhotoFacts(size, None if deep is None else _bits_needed(deep))


def _orientation(file: Image.Image) -> int:
    """Pillow turns a TIFF by itself, and reports its size as turned."""
    return 1 if file.format == "TIFF" else file.getexif().get(EXIF_ORIENTATION, 1)


def _deep_values(file: ImageFile.ImageFile, path: Path | IO[bytes]) -> NDArray[np.uint16] | None:
    """Of a 16-bit file that is not loaded yet: (h, w) for grey, else (h, w, 3 or 4)."""
    if file.mode.startswith("I"):
        return np.asarray(file).clip(0, 65535).astype(np.uint16)
    tags = getattr(file, "tag_v2", {})
    if tags.get(PLANAR_CONFIGURATION) == 2 and 16 in tags.get(BITSPERSAMPLE, ()):
        raise ValueError("its 16-bit colours lie in separate planes; save them interleaved")
    tiles = file.tile
    if not tiles:
        return None
    if (tiles[0].codec_name, tiles[0].args) == ("ppm", ("RGB", 65535)):
        tiles = [tiles[0]._replace(codec_name="raw", args="RGB;16B")]
    if tiles[0].args == "LA;16B":  # four bytes a pixel, as RGBA has
        grey_and_alpha = _read_as(path, [tile._replace(args="RGBA") for tile in tiles]).view(">u2")
        return grey_and_alpha[..., [0, 0, 0, 1]].astype(np.uint16)
    if not DEEP_COLOUR.search(str(tiles[0].args)):
        return None
    # Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it gives the low.
    low = _read_as(path, [tile._replace(args=_other_byte_order(tile.args)) for tile in tiles])
    high = _read_as(path, tiles).astype(np.uint16)
    return (high << 8 | low).astype(np.uint16, copy=False)


def _read_as(path: Path | IO[bytes], tiles: list[Any]) -> NDArray[np.uint8]:
    with Image.open(path, formats=FORMATS) as file:
        file.tile = list(tiles)
        return np.asarray(file)


def _other_byte_order(arguments: Any) -> Any:
    if isinstance(arguments, tuple):
        return _other_byte_order(arguments[0]), *arguments[1:]
    other = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    return DEEP_COLOUR.sub(lambda mode: mode[1] + other[mode[2]], arguments)


def _bits_needed(values: NDArray[np.uint16]) -> int:
    brightest = int(np.atleast_3d(values)[..., :3].max())
    return next(bits for bits in SENSOR_BITS if brightest < 2**bits)


def _to_eight_bits(values: NDArray[np.uint16], bits: int | None, file: Image.Image) -> Image.Image:
    bits = bits or _bits_needed(values)
    pixels = (values >> (bits - 8)).clip(0, 255).astype(np.uint8)
    if values.shape[2:] == (4,):  # opaque is the sensor's white, or that of all 16 bits
        alpha = values[..., 3]
        pixels[..., 3] = alpha >> (max(bits, _bits_needed(alpha)) - 8)
    # As in many X-rays. Pillow inverts only such files of 8 bits.
    is_zero_white = getattr(file, "tag_v2", {}).get(PHOTOMETRIC_INTERPRETATION) == 0
    return Image.fromarray(255 - pixels if is_zero_white else pixels)
