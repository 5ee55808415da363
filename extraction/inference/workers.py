"""Spreading work over single-threaded workers, one a core.

On a CPU each runs its own passes, which is faster than sharing one pass and gives the same bits on
any number of cores. On a GPU they take turns at the device, and decode and cluster meanwhile.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

from extraction.inference.devices import exact_convolutions

T = TypeVar("T")
R = TypeVar("R")
MAX_GPU_WORKERS = 16


def batched(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Workers:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._blas = ThreadpoolController().select(user_api="blas")

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`function` of each item, in order."""
        cores = torch.get_num_threads()
        count = cores if self._device.type == "cpu" else min(cores, MAX_GPU_WORKERS)
        pool = ThreadPoolExecutor(count, initializer=_use_one_thread)
        with self._blas.limit(limits=1), exact_convolutions(self._device):
            try:
                yield from pool.map(function, items)
            finally:
                pool.shutdown(cancel_futures=True)
                torch.set_num_threads(cores)


def _use_one_thread() -> None:
    torch.get_num_threads()  # torch sets a new thread up lazily, which would undo the next line
    torch.set_num_threads(1)
