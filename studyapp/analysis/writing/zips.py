"""A zip that flows out as it is made."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

PIECE_BYTES = 2**18
UNDATED = (1980, 1, 1, 0, 0, 0)  # so that the same files give the same bytes
PACKED = (".jpg", ".xlsx", ".zip")


class _Outlet(io.RawIOBase):
    """It cannot seek, so zipfile writes each file's size after it."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, piece: Any) -> int:
        self.waiting += piece
        return len(piece)

    def drain(self) -> bytes:
        piece, self.waiting = bytes(self.waiting), bytearray()
        return piece


def as_zip(
    files: Mapping[str, Iterable[bytes]], date: Any = UNDATED, is_large: bool = False
) -> Iterator[bytes]:
    """Only if it `is_large` may a file exceed 2 GB, since some programs then cannot open it."""
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for name, pieces in files.items():
            entry = zipfile.ZipInfo(name, date)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            # Public from Python 3.13 on. The usual level takes over twice as long on tables.
            entry._compresslevel = 0 if name.endswith(PACKED) else 1  # type: ignore[attr-defined]
            with archive.open(entry, "w", force_zip64=is_large) as file:
                for piece in pieces:
                    file.write(piece)
                    if len(outlet.waiting) >= PIECE_BYTES:
                        yield outlet.drain()
    yield outlet.drain()
