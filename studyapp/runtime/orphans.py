"""Ending a helper process whose parent has ended, even by a kill."""

import os
import threading
import time

from studyapp.runtime import scratch

CHECK_SECONDS = 0.2


def end_with_parent(parent_id: int) -> None:
    threading.Thread(target=_watch, args=(parent_id,), daemon=True).start()


def _watch(parent_id: int) -> None:
    while os.getppid() == parent_id:  # an orphan gets another parent
        time.sleep(CHECK_SECONDS)
    try:
        scratch.sweep(including_own=True)
    finally:
        os._exit(1)
