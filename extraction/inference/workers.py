"""Spreading work over single-threaded workers, one a core.

On a CPU each runs its own passes, which is faster than sharing one pass and gives the same bits on
any number of cores. A GPU is driven by the calling thread alone, since cuDNN keeps its plans for
each thread and MPS is not safe between threads. The workers then only decode and cluster.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from extraction.inference.memory import keep_freed_memory

_this_thread = threading.local()


def batched[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Workers:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._blas = ThreadpoolController().select(user_api="blas")

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`function` of each item, in order. It may use the device."""
        if self._device.type == "cpu":
            return self.on_host(function, items)
        return map(function, items)

    def on_one_thread[R](self, function: Callable[[], R]) -> R:
        """For work on the host whose sums must not depend on the number of cores."""
        [result] = self.on_host(lambda work: work(), [function])
        return result

    def on_host[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The same, for a `function` that leaves any GPU alone."""
        if getattr(_this_thread, "is_worker", False):
            yield from map(function, items)
            return
        cores = torch.get_num_threads()
        with self._blas.limit(limits=1):
            try:
                yield from _pool(cores).map(function, items)
            finally:
                torch.set_num_threads(cores)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    """Kept for the whole process: oneDNN, too, keeps its compiled kernels for each thread."""
    keep_freed_memory()
    return ThreadPoolExecutor(size, initializer=_become_a_worker)


def _become_a_worker() -> None:
    _this_thread.is_worker = True
    torch.get_num_threads()  # torch sets a new thread up lazily, which would undo the next line
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # masked attention makes such numbers, and each costs a stall
