"""Large files stop short of filling their disk, which may be the database's."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from studyapp.errors import StudyError

KEPT_FREE_BYTES = 100 * 2**20


def require_room(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free - size < KEPT_FREE_BYTES:
        raise StudyError(
            f"The disk has too little room: {KEPT_FREE_BYTES >> 20} MB must stay free for players' "
            "answers. Make room, or use another disk."
        )


def write_if_room(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for piece in pieces:
            require_room(path.parent, len(piece))
            file.write(piece)
