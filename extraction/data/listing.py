"""Finding files in folders of photos."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from extraction.errors import ExtractionError
from extraction.shared.file_names import is_litter, printable


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise ExtractionError(f"{folder} is not a folder.")


def list_files(folder: Path) -> list[Path]:
    """Every file at or below `folder` but for litter, in a fixed order."""
    require_folder(folder)
    files: list[Path] = []
    visited = set()

    def list_unreadable(error: OSError) -> None:
        files.append(Path(error.filename))  # so that it is named among the skipped files

    for parent, folders, names in os.walk(folder, onerror=list_unreadable, followlinks=True):
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not is_litter(name))
        files += [Path(parent, name) for name in sorted(names) if not is_litter(name)]
    return files


def subfolders(folder: Path) -> list[Path]:
    require_folder(folder)
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_litter(path.name))


def shuffled_files(folders: Sequence[Path], seed: int) -> list[Path]:
    """The folders' files, ordered by a hash of the seed and each file's name.

    So a sample changes little when files come and go, and its cached results stay of use.
    """
    hashes = {
        path: hashlib.sha256(
            os.fsencode(f"{seed}/{path.relative_to(folder.parent).as_posix()}")
        ).digest()
        for folder in folders
        for path in list_files(folder)
    }
    return sorted(hashes, key=lambda path: hashes[path])


def source_name(path: Path, class_folder: Path) -> str:
    """What bundles and results call a photo: `church/a.jpg`."""
    return printable(path.relative_to(class_folder.parent).as_posix())
