"""A damaged entry is a missing entry."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extraction.data.cache import Cache

VALUES = np.arange(1, 2049, dtype=np.float32)


def filled(folder):
    section = Cache(folder).section("vectors", "settings")
    section.put("a", {"values": VALUES})
    section.put("b", {"values": 2 * VALUES})
    return section


def zero_the_end(path):
    path.write_bytes(path.read_bytes()[:4096].ljust(path.stat().st_size, b"\0"))


def copy_from_another_section(path):
    other = Cache(path.parents[1]).section("vectors", "other settings")
    other.put("a", {"values": 3 * VALUES})
    shutil.copy(other.folder / "a", path)


def turn_into_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


def turn_its_section_into_a_file(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


DAMAGE = {
    "zeroed": zero_the_end,
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-4]),
    "another key's": lambda path: shutil.copy(path.with_name("b"), path),
    "another section's": copy_from_another_section,
    "a folder": turn_into_a_folder,
    "section is a file": turn_its_section_into_a_file,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_missed_and_can_be_written_again(tmp_path, damage):
    section = filled(tmp_path)
    DAMAGE[damage](section.folder / "a")
    assert section.get("a") is None
    section.put("a", {"values": VALUES})
    assert np.array_equal(section.get("a")["values"], VALUES)


@given(position=st.integers(0, VALUES.nbytes), bit=st.integers(0, 7))
def test_any_flipped_bit_is_noticed(tmp_path_factory, position, bit):
    section = filled(tmp_path_factory.mktemp("cache"))
    content = bytearray((section.folder / "a").read_bytes())
    content[position] ^= 1 << bit
    (section.folder / "a").write_bytes(content)
    assert section.get("a") is None


def test_a_cache_that_is_moved_stays_of_use(tmp_path):
    filled(tmp_path / "here")
    (tmp_path / "here").rename(tmp_path / "there")
    section = Cache(tmp_path / "there").section("vectors", "settings")
    assert np.array_equal(section.get("a")["values"], VALUES)
