"""A lock for threads and processes alike, at which its last holder cannot jump the queue."""

import os
import time
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

POLL_SECONDS = 0.001


class Turn:
    """Each taker has its own. The files stay open: `FileLock` would add a sixth to an answer."""

    def __init__(self, beside: Path, most_seconds: float) -> None:
        self._turn, self._next_in_line = (
            os.open(f"{beside}-{name}", os.O_RDONLY | os.O_CREAT, 0o644)
            for name in ("turn", "next")
        )
        self._most_seconds, self._is_held = most_seconds, False

    def take(self) -> None:
        """Raises TimeoutError. Only the next in line may wait for the turn itself."""
        deadline = time.monotonic() + self._most_seconds
        _lock(self._next_in_line, deadline)
        try:
            _lock(self._turn, deadline)
            self._is_held = True
        finally:
            unlock_descriptor(self._next_in_line)

    def end(self) -> None:
        if self._is_held:
            self._is_held = False
            unlock_descriptor(self._turn)

    def close(self) -> None:
        self.end()
        os.close(self._turn)
        os.close(self._next_in_line)


def _lock(file: int, deadline: float) -> None:
    while not lock_descriptor(file, blocking=False):
        if time.monotonic() > deadline:
            raise TimeoutError("another process keeps the database locked")
        time.sleep(POLL_SECONDS)
