"""Photos from phones and from scientific cameras."""

import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from extraction.data.cache import Cache
from extraction.data.decoding import decode, examine
from extraction.data.selection import select_enough

RAMP = np.tile(np.arange(0, 256, 4, dtype=np.uint16), (48, 1))
COLOURS = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])


def read(files, tmp_path):
    warnings = []
    photos = select_enough(files, 9, Cache(tmp_path / "cache"), "photos", warnings.append, fewest=1)
    return {photo.path.name: np.asarray(photo.image()) for photo in photos}, warnings


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("name", "pixels", "options"),
    [
        ("grey.png", RAMP, {}),
        ("grey.tif", RAMP, {"byteorder": ">"}),
        ("colour.tif", COLOURS, {}),
        ("packed.tif", COLOURS, {"compression": "zlib"}),
    ],
)
def test_a_16_bit_file_is_scaled_by_the_bits_that_it_uses(name, pixels, options, bits, tmp_path):
    values = pixels << (bits - 8)
    if name.endswith(".png"):
        Image.fromarray(values).save(tmp_path / name)
    else:
        tifffile.imwrite(tmp_path / name, values, **options)
    images, warnings = read([tmp_path / name], tmp_path)
    assert (images[name] == np.atleast_3d(pixels)).all()
    assert [f"only {bits} bits" in warning for warning in warnings] == [True] * (bits < 16)


def write_png(path, values):
    """With alpha, which Pillow cannot write in 16 bits."""
    colour_type = {2: 4, 4: 6}[values.shape[2]]
    chunks = [
        b"IHDR" + struct.pack(">IIBBxxx", 64, 48, 16, colour_type),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)),
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_ppm(path, values):
    path.write_bytes(b"P6 64 48 65535\n" + values.astype(">u2").tobytes())


@pytest.mark.parametrize(
    ("pixels", "write"),
    [
        (RAMP, lambda path, values: write_png(path, np.dstack([values, 0 * RAMP + 65535]))),
        (COLOURS, lambda path, values: write_png(path, np.dstack([values, 0 * RAMP + 65535]))),
        (COLOURS, lambda path, values: write_png(path, np.dstack([values, 0 * RAMP + 4095]))),
        (COLOURS, write_ppm),
        (RAMP, lambda path, values: tifffile.imwrite(path, 4095 - values, photometric="miniswhite")),
    ],
)
def test_other_12_bit_files_give_the_same_picture(pixels, write, tmp_path):
    write(tmp_path / "photo", pixels << 4)
    assert (np.asarray(decode(tmp_path / "photo")) == np.atleast_3d(pixels)).all()


def test_16_bit_colour_in_planes_is_refused(tmp_path):
    planes = COLOURS.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(ValueError, match="separate planes"):
        examine(tmp_path / "a.tif")


def test_a_dark_photo_stays_dark_beside_a_bright_one(tmp_path):
    Image.fromarray(RAMP << 4).save(tmp_path / "bright.png")
    Image.fromarray(RAMP).save(tmp_path / "dark.png")
    images, _ = read(sorted(tmp_path.glob("*.png")), tmp_path)
    assert (images["bright.png"].max(), images["dark.png"].max()) == (252, 15)


def test_heic_is_read_upright_whatever_its_name(tmp_path):
    photo, exif = Image.fromarray(COLOURS.astype(np.uint8)), Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_pillow(photo).save(
        tmp_path / "a.jpg", quality=-1, chroma=444, exif=exif.tobytes()
    )
    images, _ = read([tmp_path / "a.jpg"], tmp_path)
    assert np.abs(images["a.jpg"] - np.rot90(COLOURS, -1).astype(int)).max() < 5
