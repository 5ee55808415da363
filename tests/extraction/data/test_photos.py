"""Listing, decoding and choosing photos, and their views."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from torchvision.transforms.functional import center_crop, resize

from extraction.data import decoding
from extraction.data.cache import Cache
from extraction.data.decoding import decode
from extraction.data.listing import list_files
from extraction.data.pictures import Photo
from extraction.data.selection import select


@pytest.fixture
def picture(sample_photos):
    with Image.open(sample_photos / "moped" / "view-000.jpg") as image:
        return image.convert("RGB").resize((300, 200))


@pytest.fixture
def read(tmp_path):
    return lambda *files, limit=100: select(files, limit, Cache(tmp_path / ".cache"))


def gap(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize("size", [(224, 224), (300, 200), (333, 500), (100, 75), (2400, 1600)])
def test_the_view_is_torchvisions_resize_and_centre_crop(picture, tmp_path, read, size):
    picture.resize(size).save(path := tmp_path / "a.jpg", quality=95)
    [photo] = read(path).photos
    expected = center_crop(resize(decode(path), 224), 224)
    assert gap(photo.view(224), expected) < (1 if size[0] > 1000 else 0.2)  # of 255


@given(width=st.integers(1, 5000), height=st.integers(1, 5000), x=st.integers(0, 223))
def test_a_source_box_is_never_empty_or_outside_the_photo(width, height, x):
    left, top, right, bottom = Photo(None, "", (width, height)).source_box((x, x, x + 1, 224), 224)
    assert 0 <= left < right <= width
    assert 0 <= top < bottom <= height


def test_a_source_box_shows_what_the_view_showed(picture, tmp_path, read):
    picture.resize((900, 600)).save(path := tmp_path / "a.png")
    [photo] = read(path).photos
    cut = decode(path).crop(photo.source_box((20, 100, 120, 160), 224)).resize((100, 60))
    assert gap(cut, photo.view(224)[100:160, 20:120]) < 4


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tiff"])
def test_a_photo_taken_sideways_stands_upright(picture, tmp_path, read, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif)
    [photo] = read(tmp_path / name).photos
    assert photo.size == (300, 200)
    assert gap(photo.view(64), center_crop(resize(picture, 64), 64)) < 3


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("ÉTÉ.JPG", "CMYK"),
        ("写真.WEBP", "RGB"),
        ("a.png", "P"),
        ("a.png", "RGBA"),
        ("a.bmp", "RGB"),
    ],
)
def test_colour_modes_and_names(picture, tmp_path, read, name, mode):
    converted = picture.quantize() if mode == "P" else picture.convert(mode)
    converted.save(tmp_path / name)
    [photo] = read(tmp_path / name).photos
    assert gap(decode(photo.path), picture) < 6


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_grey_is_scaled_rather_than_clipped(picture, tmp_path, name):
    grey = picture.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / name)
    assert gap(decode(tmp_path / name), grey.convert("RGB")) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_turns_as_pillow_does_despite_a_mistyped_tag(
    picture, tmp_path, read, orientation
):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "maker"})
    picture.save(tmp_path / "clean.jpg", exif=exif)
    make_as_resolution = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    picture.save(tmp_path / "odd.jpg", exif=make_as_resolution)
    [photo] = read(tmp_path / "odd.jpg").photos
    with Image.open(tmp_path / "clean.jpg") as clean:
        expected = ImageOps.exif_transpose(clean)
    assert (photo.size, gap(decode(photo.path), expected)) == (expected.size, 0)


def test_transparency_becomes_white(tmp_path):
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert decode(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)


def test_listing_descends_follows_links_once_and_ignores_litter(tmp_path):
    for name in ["a.jpg", "deep/er/b.PNG", ".DS_Store", "._a.jpg", "Thumbs.db", "__MACOSX/c.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert list_files(tmp_path) == [tmp_path / "a.jpg", tmp_path / "deep/er/b.PNG"]


def test_unusable_files_are_skipped_with_reasons_and_others_fill_in(
    picture, tmp_path, read, monkeypatch
):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 100_000)
    picture.save(tmp_path / "1-good.jpg")
    whole = (tmp_path / "1-good.jpg").read_bytes()
    (tmp_path / "2-copy.jpg").write_bytes(whole)
    (tmp_path / "3-cut.jpg").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "4-empty.jpg").touch()
    picture.resize((400, 400)).save(tmp_path / "5-huge.jpg")
    os.mkfifo(tmp_path / "6-pipe.jpg")
    for name in ("7-good.png", "8-spare.bmp"):
        picture.save(tmp_path / name)
    selection = read(*list_files(tmp_path), limit=2)
    assert {photo.path.name for photo in selection.photos} == {"1-good.jpg", "7-good.png"}
    assert [reason.split()[0] for reason in selection.skipped.values()] == [
        *("duplicate", "broken:", "not", "oversized:", "not")
    ]
