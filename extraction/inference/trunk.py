"""g, the network up to the cut, on any number of images: in batches that fit the device."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from extraction.errors import ExtractionError
from extraction.inference.fusion import fast_trunk
from extraction.inference.memory import Batches
from extraction.models.activations import Activations
from extraction.models.cut import Cut

Images = Tensor | Sequence[Tensor]  # each (3 or 1, h, w), normalised and on the device
Shape = tuple[int, int]  # height and width

CPU_BATCH = 4  # larger batches fall out of a core's cache
SMALL_AREA, SMALL_BATCH = 96 * 96, 16  # with fewer such images, reading the weights takes longest
GPU_BATCH = 32  # batches are padded, and most of ABC's patch shapes have few patches


class Trunk:
    def __init__(self, cut: Cut, device: torch.device, dtype: torch.dtype) -> None:
        self._cut = cut
        self._device = device
        self._batches = Batches(CPU_BATCH if device.type == "cpu" else GPU_BATCH)
        self._small_batches = Batches(SMALL_BATCH if device.type == "cpu" else GPU_BATCH)
        with torch.inference_mode(False):
            self._module = fast_trunk(cut, device, dtype)

    @property
    def batch_size(self) -> int:
        return self._batches.size

    def batch_size_for(self, shape: Shape) -> int:
        return self._batches_for(shape).size

    def activations(self, images: Images) -> Activations:
        """g of each image."""
        return self._run(images, None, lambda batch: batch)

    def pooled(self, images: Images, shape: Shape | None = None) -> Tensor:
        """GAP(g) of each image, resized to `shape` if there is one: (n, d)."""

        def pool(batch: Activations) -> Activations:
            return batch.with_grid(batch.grid.mean((2, 3), keepdim=True))

        return self._run(images, shape, pool).grid.flatten(1)

    def _batches_for(self, shape: Shape | None) -> Batches:
        is_small = shape is not None and shape[0] * shape[1] <= SMALL_AREA
        return self._small_batches if is_small else self._batches

    def _run(
        self, images: Images, shape: Shape | None, reduce: Callable[[Activations], Activations]
    ) -> Activations:
        def forward(part: slice) -> tuple[Activations, Tensor]:
            batch = self._forward(images[part], shape, part.stop - part.start)
            return reduce(batch), batch.grid.min()

        with torch.inference_mode():
            batches, minima = zip(*self._batches_for(shape).map(forward, len(images)), strict=True)
            self._check(float(torch.stack(minima).min()))
            return Activations.concatenate(batches)

    def _forward(self, images: Images, shape: Shape | None, size: int) -> Activations:
        # Always a full batch: the kernel, and so the rounding, may change with the batch size,
        # and an image's result must not depend on which others were cached.
        batch = torch.empty(
            (size, len(images[0]), *(shape or images[0].shape[1:])),
            dtype=torch.float32,
            device=self._device,
            memory_format=torch.channels_last,
        )
        if isinstance(images, Tensor) and shape is None:
            batch[: len(images)] = images
        else:
            for row, image in enumerate(images):
                batch[row] = resize(image, list(shape), antialias=False) if shape else image
        batch[len(images) :] = 0
        return self._cut.layer.layout.to_activations(self._module(batch).float())[: len(images)]

    def _check(self, minimum: float) -> None:
        layer = self._cut.layer
        if layer.non_negative and minimum < 0:
            raise ExtractionError(
                f"Layer {layer.name} gave negative activations on these photos, though none on "
                "noise, so NMF cannot factorise them. Choose another layer."
            )
        if not minimum > -torch.inf:
            raise ExtractionError(f"Layer {layer.name} gave undefined activations on these photos.")
