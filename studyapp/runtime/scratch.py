"""Folders for unfinished files. They hold personal data, so none may outlive its process for long.

Each is noted in the data folder, beside a lock that its process holds. The system frees the lock
however the process ends, and the next sweep then deletes the folder, wherever it is.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

PREFIX = ".scratch-"
UNNOTED = (".passing-*", ".unpacking-*", ".restoring-*")  # as release 0.1 left them
_own_notes: set[Path] = set()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, so that its files can be renamed into it, or else in the data folder."""
    sweep()
    name = secrets.token_hex(8)
    folder = (parent or settings.DATA_DIR).resolve() / f"{PREFIX}{name}"
    note = _notes_folder() / f"{name}.path"
    note.parent.mkdir(exist_ok=True)
    _own_notes.add(note)
    with _lock_of(note):
        try:
            note.write_bytes(bytes(folder))
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _delete(note)
            _own_notes.discard(note)
    _lock_path(note).unlink(missing_ok=True)


def sweep(including_own: bool = False) -> None:
    """Delete what ended processes have left."""
    for note in _notes_folder().glob("*.path"):
        if note in _own_notes:
            if including_own:
                _delete(note)
            continue
        with suppress(Timeout):
            with _lock_of(note).acquire(blocking=False):
                _delete(note)
            _lock_path(note).unlink(missing_ok=True)
    for pattern in UNNOTED:
        for folder in settings.DATA_DIR.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)


def _delete(note: Path) -> None:
    """The note stays for as long as anything of its folder does."""
    with suppress(FileNotFoundError):
        folder = Path(os.fsdecode(note.read_bytes()))
        if folder.name == f"{PREFIX}{note.stem}":  # a note that was cut short names a parent
            shutil.rmtree(folder, ignore_errors=True)
            if folder.exists():
                return
        note.unlink()


def _notes_folder() -> Path:
    return Path(settings.DATA_DIR, "scratch")


def _lock_path(note: Path) -> Path:
    return note.with_suffix(".lock")


def _lock_of(note: Path) -> FileLock:
    return FileLock(_lock_path(note))
