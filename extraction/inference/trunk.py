"""g, the network up to the cut, on any number of images: in batches that fit the device."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from extraction.errors import ExtractionError
from extraction.inference.fusion import fast_trunk
from extraction.models.activations import Activations
from extraction.models.cut import Cut

T = TypeVar("T")
Images = Tensor | Sequence[Tensor]  # each (3, h, w), normalised and on the device
Shape = tuple[int, int]  # height and width

CPU_BATCH = 4  # larger batches fall out of a core's cache
MAX_GPU_BATCH = 256
LIVE_TENSORS = 8  # about how many layers' outputs a pass holds at once


class Trunk:
    def __init__(self, cut: Cut, device: torch.device, dtype: torch.dtype) -> None:
        self._cut = cut
        self._device = device
        self._turn_at_device: AbstractContextManager[object]
        if device.type == "cpu":
            self._turn_at_device = nullcontext()
            self.batch_size = CPU_BATCH
        else:
            self._turn_at_device = threading.Lock()
            self.batch_size = _gpu_batch_size(cut, device, dtype)
        with torch.inference_mode(False):
            self._module = fast_trunk(cut, device, dtype)

    def activations(self, images: Images, max_batch: int) -> Activations:
        """g of each image. Batches are padded, so `max_batch` should not exceed a usual call."""
        return Activations.concatenate(self._run(images, None, max_batch, lambda batch: batch))

    def pooled(self, images: Images, shape: Shape | None = None) -> Tensor:
        """GAP(g) of each image, resized to `shape` if there is one: (n, d)."""
        means = self._run(images, shape, MAX_GPU_BATCH, lambda batch: batch.grid.mean((2, 3)))
        return torch.cat(means)

    def _run(
        self,
        images: Images,
        shape: Shape | None,
        max_batch: int,
        reduce: Callable[[Activations], T],
    ) -> list[T]:
        """`reduce` of each batch. The batch size halves whenever memory runs out."""
        results = []
        done = 0
        with self._turn_at_device, torch.inference_mode():
            while done < len(images):
                size = min(self.batch_size, max_batch)
                try:
                    results.append(reduce(self._forward(images[done : done + size], shape, size)))
                except torch.OutOfMemoryError as error:
                    if size == 1:
                        raise ExtractionError(
                            f"{self._device} has too little free memory for even one image."
                        ) from error
                    self.batch_size = size // 2
                else:
                    done += size
        return results

    def _forward(self, images: Images, shape: Shape | None, size: int) -> Activations:
        # Always a full batch: the kernel, and so the rounding, may change with the batch size,
        # and an image's result must not depend on which others were cached.
        batch = torch.empty(
            (size, 3, *(shape or images[0].shape[1:])),
            dtype=torch.float32,
            device=self._device,
            memory_format=torch.channels_last,
        )
        for row, image in enumerate(images):
            batch[row] = resize(image, list(shape), antialias=False) if shape else image
        batch[len(images) :] = 0
        activations = self._cut.to_activations(self._module(batch)[: len(images)].float())
        if self._cut.layer.non_negative and not activations.grid.min() >= 0:
            raise ExtractionError(
                f"Layer {self._cut.layer.name} gave negative or undefined activations on these "
                "photos, which NMF cannot factorise. Choose a layer that ends in a ReLU."
            )
        return activations


def _gpu_batch_size(cut: Cut, device: torch.device, dtype: torch.dtype) -> int:
    """A power of two whose largest activations fill about half of the GPU's free memory."""
    free, _ = torch.cuda.mem_get_info(device)
    largest = max(math.prod(layer.shape) for layer in cut.network.layers)
    fitting = free // 2 // (LIVE_TENSORS * largest * dtype.itemsize)
    power_of_two: int = 2 ** int(math.log2(max(fitting, 1)))
    return min(MAX_GPU_BATCH, power_of_two)
