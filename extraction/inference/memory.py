"""Batches that shrink until they fit the device's memory."""

import re
from collections.abc import Callable
from typing import TypeVar

import torch

from extraction.errors import ExtractionError

R = TypeVar("R")
# CUDA's own allocations fail as an AcceleratorError, and cuBLAS, cuDNN and MPS as RuntimeErrors.
OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC(ATION)?_FAILED", re.IGNORECASE)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(OUT_OF_MEMORY.search(str(error)))
    )


class Batches:
    """Its size halves, and stays so, whenever memory runs out."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map(self, function: Callable[[slice], R], count: int) -> list[R]:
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
