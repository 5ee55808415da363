"""Photos and examples, and their views: the square of pixels that a network gets."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from torchvision.transforms.v2.functional import resize

from extraction.bundle import Box
from extraction.data.decoding import decode
from extraction.errors import ExtractionError

View = NDArray[np.uint8]  # (side, side, 3)
GREY = (117, 117, 117)  # ACE's


def on_grey(image: Image.Image, mask: Image.Image) -> Image.Image:
    """The image where the mask is set, and grey elsewhere."""
    return Image.composite(image, Image.new("RGB", image.size, GREY), mask)


class Picture(Protocol):
    """What can go through a network. Pictures with one key have one view."""

    @property
    def view_key(self) -> str: ...

    def view(self, side: int) -> View: ...


@dataclass(frozen=True)
class Photo:
    path: Path
    checksum: str
    size: tuple[int, int]  # width and height, upright
    bits: int | None = None  # that its values use, if it is a 16-bit file

    @property
    def view_key(self) -> str:
        return f"{self.checksum}-{self.bits}" if self.bits else self.checksum

    def image(self, at_least: int | None = None) -> Image.Image:
        return decode(self.path, at_least, self.bits)

    def view(self, side: int) -> View:
        """The short side resized to `side`, then the centre square.

        These are torchvision's Resize and CenterCrop in one step, which never enlarges the rest
        of a long, thin photo. Its pixels differ from theirs by a fraction of a grey level.
        """
        image = self.image(at_least=2 * side)
        reduction = np.tile(np.divide(image.size, self.size), 2)
        left, top, right, bottom = self._locate((0, 0, side, side), side) * reduction
        region = (left, top, min(right, image.width), min(bottom, image.height))
        return np.array(image.resize((side, side), Image.Resampling.BILINEAR, box=region))

    def source_box(self, box: Sequence[int], side: int) -> Box:
        """Where a box of the view lies in the full-size photo."""
        left, top, right, bottom = (round(edge) for edge in self._locate(box, side))
        left, top = min(left, self.size[0] - 1), min(top, self.size[1] - 1)
        return left, top, max(right, left + 1), max(bottom, top + 1)

    def _locate(self, box: Sequence[int], side: int) -> NDArray[np.float64]:
        # Rounded as torchvision's Resize and CenterCrop round.
        resized = np.multiply(self.size, side) // min(self.size)
        corners = np.reshape(box, (2, 2)) + np.round((resized - side) / 2)
        return np.ravel(corners * self.size / resized)


@dataclass(frozen=True)
class Example:
    """An image that is stretched whole to the network's input, as Visual-TCAV's examples are."""

    view_key: str
    source: Photo | bytes = field(compare=False, repr=False)

    @classmethod
    def from_photo(cls, photo: Photo) -> Example:
        return cls(f"whole-{photo.view_key}", photo)

    @classmethod
    def from_bytes(cls, content: bytes) -> Example:
        return cls(f"whole-{hashlib.sha256(content).hexdigest()}", content)

    def image(self, at_least: int) -> Image.Image:
        if isinstance(self.source, Photo):
            return self.source.image(at_least)
        try:
            return decode(io.BytesIO(self.source), at_least)
        except Exception as error:  # decoders raise all kinds
            raise ExtractionError(f"A patch file is not a readable image: {error}") from error

    def view(self, side: int) -> View:
        return np.array(resize(self.image(2 * side), [side, side]))
