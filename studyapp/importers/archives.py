"""Unpacking a zip that anyone may have made."""

import stat
import zipfile
import zlib
from collections import Counter
from contextlib import suppress
from lzma import LZMAError
from pathlib import Path, PurePosixPath

from studyapp.errors import StudyError
from studyapp.runtime.disk_space import require_room

MAX_ARCHIVE_BYTES = 2**30
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ENTRIES = 200_000
MAX_DEPTH = 20
UTF_8_FLAG = 0x800
# zipfile raises RuntimeError for a password, and NotImplementedError for an unknown compression.
UNREADABLE = (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError)


def unpack(archive: Path, into: Path, name: str) -> None:
    """Within the limits for an upload. `name` is what messages call it."""
    if archive.stat().st_size > MAX_ARCHIVE_BYTES:
        raise StudyError(f"{name} exceeds the limit of {MAX_ARCHIVE_BYTES >> 20} MB.")
    unpack_within(archive, into, name, MAX_UNPACKED_BYTES, MAX_ENTRIES)


def unpack_within(archive: Path, into: Path, name: str, most_bytes: int, most_entries: int) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            entries = zipped.infolist()
            for entry in entries:
                entry.filename = _name_of(entry)
            if problem := _problem(entries, most_bytes, most_entries):
                raise StudyError(f"{name} is refused: {problem}.")
            into.mkdir(parents=True, exist_ok=True)
            require_room(into, sum(entry.file_size for entry in entries))
            zipped.extractall(into, entries)  # it reads no more than each entry declares
    except UNREADABLE as error:
        raise StudyError(f"{name} is not a readable zip: {error}.") from error
    except OSError as error:
        raise StudyError(f"{name} cannot be unpacked: {error.strerror or error}.") from error


def _name_of(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & UTF_8_FLAG:
        # macOS writes UTF-8 without saying so, and zipfile then reads it as code page 437.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")  # as some Windows tools write


def _problem(entries: list[zipfile.ZipInfo], most_bytes: int, most_entries: int) -> str | None:
    if len(entries) > most_entries:
        return f"it holds over the limit of {most_entries} files"
    if sum(entry.file_size for entry in entries) > most_bytes:
        return f"it unpacks to over the limit of {most_bytes >> 20} MB"
    for entry in entries:
        path = PurePosixPath(entry.filename)
        if path.is_absolute() or ".." in path.parts or entry.filename[1:3] == ":/":
            return f"{entry.filename!r} points outside the archive"
        if stat.S_ISLNK(entry.external_attr >> 16):
            return f"{entry.filename!r} is a link"
        if len(path.parts) > MAX_DEPTH:
            return f"its folders are nested over {MAX_DEPTH} deep"
    counts = Counter(entry.filename for entry in entries if not entry.is_dir())
    for name, count in counts.items():
        if count > 1:
            return f"it holds {name!r} twice"
    return None
