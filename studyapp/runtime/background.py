"""Heavy work for a page runs in a process of its own, so that it never stalls the players."""

import gc
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any

import django
from django.conf import settings
from django.db import close_old_connections
from loky import ProcessPoolExecutor

from studyapp.errors import BusyError, StudyError
from studyapp.runtime.orphans import end_with_parent

Maker = Callable[[], Iterable[bytes]]
POLL_SECONDS = 0.05
IDLE_SECONDS = 120  # after which the process ends, and gives its memory back
MAX_WAITING = 4  # each holds one of the server's threads
_places = threading.BoundedSemaphore(MAX_WAITING)
_starting = threading.Lock()
_executors: dict[bool, Any] = {}  # by whether it is the spare one
_downloads: set[Connection] = set()  # those under way, each as slow as its reader


def run_in_background[**P, R](function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    if not settings.WORK_IN_BACKGROUND:
        return function(*args, **kwargs)
    with _job(partial(function, *args, **kwargs), is_spare=bool(_downloads)) as job:
        return job.result()


def stream_from_background(make: Maker) -> tuple[int | None, Iterator[bytes]]:
    """The size of what `make` gives, if it can be read twice, and its pieces as they are made.

    Whatever `make` itself raises is raised here. Closing the pieces ends the work.
    """
    messages = _received(make) if settings.WORK_IN_BACKGROUND else _messages(make)
    return next(messages), messages


@contextmanager
def _job[R](work: Callable[[], R], is_spare: bool = False) -> Iterator[Future[R]]:
    """In the usual process or in a spare one, which costs memory and so is started only at need."""
    if not _places.acquire(blocking=False):
        raise BusyError
    try:
        with _starting:
            if is_spare not in _executors:
                _executors[is_spare] = _new_executor()
            executor = _executors[is_spare]
        yield executor.submit(_call, work)
    except BrokenProcessPool as error:
        _executors.pop(is_spare, None)
        raise StudyError("The work ended early, perhaps for lack of memory.") from error
    finally:
        _places.release()


def _messages(make: Maker) -> Iterator[Any]:
    pieces = make()
    yield None if isinstance(pieces, Iterator) else sum(map(len, pieces))
    yield from pieces


def _received(make: Maker) -> Iterator[Any]:
    receiver, sender = Pipe(duplex=False)
    _downloads.add(receiver)
    try:
        with receiver, sender, _job(partial(_send, make, sender)) as job:
            while not (job.done() or receiver.poll(POLL_SECONDS)):
                pass
            sender.close()  # the process has its own by now, so the pipe ends when that is closed
            with suppress(EOFError, OSError):
                while not job.done() or receiver.poll():
                    yield receiver.recv()
            job.result()
    finally:
        _downloads.remove(receiver)


def _send(make: Maker, sender: Connection) -> None:
    with sender:
        for message in _messages(make):
            sender.send(message)


def _new_executor() -> Any:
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


def _call[R](work: Callable[[], R]) -> R:
    close_old_connections()
    return work()
