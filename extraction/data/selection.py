"""Choosing a number of readable, distinct photos among some files."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from extraction.data.cache import Cache
from extraction.data.decoding import MAX_PIXELS, examine
from extraction.data.pictures import Photo
from extraction.errors import ExtractionError
from extraction.progress import Warn, track
from extraction.settings import MIN_PHOTOS
from extraction.shared.file_names import printable

MAX_FILE_BYTES = 500 * 2**20
MAX_READERS = 8


@dataclass(frozen=True)
class Selection:
    photos: list[Photo]
    skipped: dict[Path, str]  # file -> reason


def select(
    files: Sequence[Path], limit: int, cache: Cache, exclude: Sequence[Photo] = ()
) -> Selection:
    """The first `limit` readable and distinct photos, ordered by content rather than name."""
    sizes = cache.section("sizes")
    seen = {photo.checksum: photo for photo in exclude}
    photos: list[Photo] = []
    skipped: dict[Path, str] = {}
    examined = 0
    with ThreadPoolExecutor(min(MAX_READERS, os.cpu_count() or 1)) as pool:
        while len(photos) < limit and examined < len(files):
            paths = files[examined : examined + limit - len(photos)]
            examined += len(paths)
            results = pool.map(lambda path: _examine(path, sizes), paths)
            for path, result in zip(paths, track(results, "reading", len(paths)), strict=True):
                if isinstance(result, str):
                    skipped[path] = result
                elif result.checksum in seen:
                    skipped[path] = f"duplicate of {printable(seen[result.checksum].path.name)}"
                else:
                    seen[result.checksum] = result
                    photos.append(result)
    return Selection(_on_one_scale(sorted(photos, key=lambda photo: photo.checksum)), skipped)


def select_enough(
    files: Sequence[Path],
    limit: int,
    cache: Cache,
    kind: str,
    warn: Warn,
    exclude: Sequence[Photo] = (),
    fewest: int = MIN_PHOTOS,
) -> list[Photo]:
    """`select`, naming what it skips and refusing too few. `kind` says what they are for."""
    selection = select(files, limit, cache, exclude)
    if selection.skipped:
        lines = [f"Skipped {len(selection.skipped)} of the {kind}:"]
        lines += [f"    {path}: {reason}" for path, reason in sorted(selection.skipped.items())]
        warn(printable("\n".join(lines)))
    bits = shared_bits(selection.photos)
    if bits and bits < 16:
        warn(f"The 16-bit {printable(kind)} use only {bits} bits, so {2**bits - 1} is white.")
    if len(selection.photos) < fewest:
        raise ExtractionError(
            f"Too few {printable(kind)}: {len(selection.photos)} usable, "
            f"and at least {fewest} are needed."
        )
    return selection.photos


def _on_one_scale(photos: list[Photo]) -> list[Photo]:
    """16-bit files get the bits that the brightest of them needs, so that dark ones stay dark."""
    bits = shared_bits(photos)
    return [replace(photo, bits=bits) if photo.bits else photo for photo in photos]


def shared_bits(photos: Sequence[Photo]) -> int | None:
    return max((photo.bits for photo in photos if photo.bits), default=None)


def _examine(path: Path, sizes: Cache) -> Photo | str:
    """The photo in `path`, or the reason why there is none."""
    try:
        if not path.is_file():
            return "not a readable file"
        if path.stat().st_size > MAX_FILE_BYTES:
            return f"oversized: over the limit of {MAX_FILE_BYTES >> 20} MB"
        with path.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        entry = sizes.get(checksum)
        if entry is None:
            facts = examine(path)
            entry = {"size": np.array(facts.size), "bits": np.array([facts.bits or 0])}
            sizes.put(checksum, entry)
    except UnidentifiedImageError:
        return "not an image in a known format"
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        return f"oversized: over the limit of {MAX_PIXELS // 10**6} megapixels"
    except ExtractionError:  # the cache's fault, not the photo's
        raise
    except Exception as error:  # decoders raise all kinds
        return f"broken: {error}"
    width, height = entry["size"].tolist()
    return Photo(path, checksum, (width, height), entry["bits"].item() or None)
