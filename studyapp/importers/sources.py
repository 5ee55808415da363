"""Finding the bundles and plain folders in what a user gives."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from extraction import bundle, plain_folders
from extraction.bundle import Bundle
from studyapp.errors import StudyError
from studyapp.importers import archives

NAMES_SHOWN = 5


@dataclass(frozen=True)
class Source:
    """One method's concepts for one class, not read yet."""

    folder: Path
    read: Callable[[], Bundle]
    has_sources: bool  # it says which photo each patch is from


def as_folder(path: Path, name: str, scratch: Path) -> Path:
    """The folder itself, or a zip unpacked within `scratch`. Messages call it `name`."""
    if not path.is_file():
        return Path(os.path.abspath(path))
    # Named after the zip, which may have been made from within a method's folder.
    folder = scratch / (Path(name).stem.lstrip(".")[:60] or "upload")
    archives.unpack(path, folder, name)
    return folder


def find_sources(root: Path) -> tuple[list[Source], list[str]]:
    """Also returns notes on the files that belong to none."""
    bundles = bundle.find(root, required=False)
    listing = plain_folders.list_images(root, set(bundles))
    sources = [Source(folder, partial(bundle.load, folder), has_sources=True) for folder in bundles]
    for folder, concepts in listing.classes.items():
        read = partial(plain_folders.read_class, folder, concepts)
        sources.append(Source(folder, read, has_sources=False))
    if not sources:
        raise StudyError(f"{root} holds no bundle, and no images as {plain_folders.LAYOUT}.")
    skipped = {
        "not JPEG, PNG or WebP": listing.other_files,
        "not in a concept’s folder": listing.stray_images,
    }
    return sources, [_note(root, paths, reason) for reason, paths in skipped.items() if paths]


def _note(root: Path, paths: list[Path], reason: str) -> str:
    names = ", ".join(str(path.relative_to(root)) for path in paths[:NAMES_SHOWN])
    if len(paths) > NAMES_SHOWN:
        names += f" and {len(paths) - NAMES_SHOWN} more"
    return f"Skipped in {root}, as {reason}: {names}."
