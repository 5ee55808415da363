"""What the colour-only player sees of a patch."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

LEVELS = 4  # of red, of green and of blue
_LEVEL_OF_VALUE = [value * LEVELS // 256 for value in range(256)]


def colour_vector(patch: Image) -> list[float]:
    """The square root of an RGB image's 4 x 4 x 4 histogram, which is a unit vector."""
    vector = [0.0] * LEVELS**3
    pixels = patch.width * patch.height
    for count, colour in patch.point(_LEVEL_OF_VALUE * 3).getcolors(LEVELS**3) or []:
        assert isinstance(colour, tuple)
        red, green, blue = colour
        vector[(red * LEVELS + green) * LEVELS + blue] = math.sqrt(count / pixels)
    return vector
