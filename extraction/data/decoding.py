"""From an image file to upright 8-bit RGB."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM", "JPEG2000")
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


def decode(path: Path | IO[bytes], at_least: int | None = None) -> Image.Image:
    """The photo, upright and in 8-bit RGB. A JPEG may come smaller, down to `at_least` a side."""
    with Image.open(path, formats=FORMATS) as file:
        if at_least:
            file.draft(None, (at_least, at_least))
        file.load()
        # Not ImageOps.exif_transpose: it rewrites the other tags, and fails on a mistyped one.
        turn = TO_UPRIGHT.get(file.getexif().get(EXIF_ORIENTATION, 1))
        image = file.copy() if turn is None else file.transpose(turn)
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey at 255 rather than scale it.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height. Raises whatever the decoder does if the photo cannot be used."""
    with Image.open(path, formats=FORMATS) as file:
        if file.width * file.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if file.mode == "F" or (file.mode, file.format) == ("I", "TIFF"):
            raise ValueError("its 32-bit pixels have no known range")
        width, height = file.size
        # Pillow turns a TIFF by itself, and reports its size as turned.
        turned = file.format != "TIFF" and file.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS
    decode(path, at_least=64)  # only decoding finds a file that was cut short
    return (height, width) if turned else (width, height)
