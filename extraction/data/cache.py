"""Per-photo results on disk, keyed by the content of everything that made them."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import safetensors.numpy
from numpy.typing import NDArray

from extraction.bundle import write_whole
from extraction.errors import ExtractionError

Arrays = dict[str, NDArray[Any]]

# Raise this with any change to the code that alters a cached result or a bundle.
REVISION = 2
CHECKSUM_BYTES = 32  # an entry is a SHA-256, then a safetensors file


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "conceptmatch"


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def section(self, name: str, *depends_on: object) -> Cache:
        return Cache(self.folder / f"{name}-{digest(REVISION, depends_on)[:16]}")

    def get(self, key: str) -> Arrays | None:
        """The entry, or None if it is missing or is not exactly what `put` wrote under `key`."""
        path = self.folder / key
        try:
            content = path.read_bytes() if path.is_file() else b""
        except OSError:
            return None
        checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if checksum != self._checksum(key, payload):
            return None
        return safetensors.numpy.load(payload)

    def put(self, key: str, arrays: Arrays) -> None:
        path = self.folder / key
        payload = safetensors.numpy.save(arrays)
        try:
            # A repaired disk can leave a file where a folder was, or the reverse.
            if self.folder.is_file():
                self.folder.unlink(missing_ok=True)
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            write_whole(path, self._checksum(key, payload) + payload)
        except OSError as error:
            raise ExtractionError(
                f"Cannot write to the cache {self.folder.parent}: {error.strerror}. "
                "Free some space, or choose another folder with --cache."
            ) from error

    def _checksum(self, key: str, payload: bytes) -> bytes:
        """Covers the entry's name too, so that a sound entry in the wrong place is refused."""
        checksum = hashlib.sha256(f"{self.folder.name}/{key}/".encode())
        checksum.update(payload)
        return checksum.digest()
