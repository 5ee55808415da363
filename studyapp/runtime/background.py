"""Heavy work for a page runs in a process of its own, so that it never stalls the players."""

import gc
import os
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, ParamSpec, TypeVar

import django
from django.conf import settings
from django.db import close_old_connections
from loky import ProcessPoolExecutor

from studyapp.errors import BusyError, StudyError
from studyapp.runtime.orphans import end_with_parent

P = ParamSpec("P")
R = TypeVar("R")
IDLE_SECONDS = 120  # after which the process ends, and gives its memory back
MAX_WAITING = 4  # each holds one of the server's threads
_places = threading.BoundedSemaphore(MAX_WAITING)
_starting = threading.Lock()


def run_in_background(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    if not settings.WORK_IN_BACKGROUND:
        return function(*args, **kwargs)
    if not _places.acquire(blocking=False):
        raise BusyError
    try:
        with _starting:
            executor = _executor()
        result: R = executor.submit(_call, function, args, kwargs).result()
    except BrokenProcessPool as error:
        _executor.cache_clear()
        raise StudyError("The work ended early, perhaps for lack of memory.") from error
    finally:
        _places.release()
    return result


@cache
def _executor() -> Any:
    """Not loky's reusable executor, of which every thread would get its own."""
    threads = {"OPENBLAS_NUM_THREADS": "1"}
    return ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=threads
    )


def _start(parent_id: int) -> None:
    end_with_parent(parent_id)
    gc.set_threshold(50_000)  # or a full collection adds half to every other report's time
    if hasattr(os, "nice"):
        os.nice(10)
    django.setup()


def _call(function: Callable[..., R], args: Any, kwargs: Any) -> R:
    close_old_connections()
    return function(*args, **kwargs)
