"""File names as they come from users' disks."""

import os
from pathlib import Path

# What operating systems and file servers leave among photos.
LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is ignored. Hidden ones are."""
    return name.startswith(".") or name.casefold() in LITTER


def printable(name: str | Path) -> str:
    """A file name as text, even where its bytes are not UTF-8."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")
