"""Photos from phones and from scientific cameras."""

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from extraction.data.cache import Cache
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
