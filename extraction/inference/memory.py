"""Batches that shrink until they fit the device's memory, and reusing the host's."""

import ctypes
import platform
import re
from collections.abc import Callable

import torch

from extraction.errors import ExtractionError

# CUDA's own allocations fail as an AcceleratorError, and cuBLAS, cuDNN and MPS as RuntimeErrors.
OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC(ATION)?_FAILED", re.IGNORECASE)

# From glibc's malloc.h: M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD, with their new values.
MALLOC_SETTINGS = {-1: 256 * 2**20, -2: 64 * 2**20, -3: 32 * 2**20}


def keep_freed_memory() -> None:
    """By default glibc hands a pass's memory back each time, and Swin spends a fifth on faults."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(OUT_OF_MEMORY.search(str(error)))
    )


class Batches:
    """Its size halves, and stays so, whenever memory runs out."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map[R](self, function: Callable[[slice], R], count: int) -> list[R]:
        """`function` of consecutive slices of `count` items. The last may reach past them."""
        results = []
        done = 0
        while done < count:
            size = self.size
            try:
                results.append(function(slice(done, done + size)))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if size == 1:
                    raise ExtractionError(
                        "The device has too little free memory for even one image."
                    ) from error
                self.size = size // 2
            else:
                done += size
        return results
