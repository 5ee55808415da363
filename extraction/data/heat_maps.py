"""A concept's map, (h, w), at the size of a photo's view."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from extraction.data.pictures import View

WARM = np.array([255, 140, 0], np.float32)
OUTLINE = (255, 235, 60)


def upsample(maps: Tensor, side: int) -> Tensor:
    """(n, h, w) to (n, side, side), bilinear."""
    upsampled: Tensor = resize(maps[:, None], [side, side], antialias=False)[:, 0]
    return upsampled


def overlay(view: View, heat: NDArray[np.float32], level: float) -> Image.Image:
    """The view, dark where `heat` is 0 and warm where it is 1, with a line round `level`."""
    heat = upsample(torch.from_numpy(heat)[None], len(view))[0].numpy()
    share = heat[..., None].clip(0, 1)
    pixels = view * (0.35 + 0.4 * share) + WARM * (0.3 * share)
    pixels[_border(heat > level)] = OUTLINE
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _border(region: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pixels of the region that have a pixel outside it two steps up, down, left or right."""
    padded = np.pad(region, 2)
    interior = padded[:-4, 2:-2] & padded[4:, 2:-2] & padded[2:-2, :-4] & padded[2:-2, 4:]
    return region & ~interior
