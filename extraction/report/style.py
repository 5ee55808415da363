"""What the report's and the explanations' figures share: type, colours, and saving."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageOps

from extraction.data.pictures import Example
from extraction.shared.plot_style import RC_PARAMS, UNDATED

INK, MUTED, FAINT = "#1b1f2e", "#5a6075", "#dfe2ec"
DROPPED, MERGED = "#b3261e", "#8a5a00"
TILE, TILE_MARGIN = 128, 3  # pixels
REPORT_RC_PARAMS: dict[Any, Any] = {
    **RC_PARAMS,
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save within this."""
    with matplotlib.rc_context(REPORT_RC_PARAMS):
        yield


def render(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    figure.savefig(buffer, format=kind, dpi=150, metadata=UNDATED[kind], **options)
    figure.set_layout_engine("none")  # the next format reuses the layout
    return buffer.getvalue()


def shorten(text: str, most: int) -> str:
    """From the middle, since a concept's number ends its name."""
    return text if len(text) <= most else f"{text[: most - 7]}…{text[-6:]}"


def strip(examples: Sequence[Example], length: int) -> Image.Image:
    """The first `length` side by side, each whole and unstretched."""
    row = Image.new("RGB", (length * TILE, TILE), "white")
    inner = TILE - 2 * TILE_MARGIN
    for place, example in enumerate(examples[:length]):
        tile = ImageOps.pad(example.image(2 * TILE), (inner, inner), color="#eceef4")
        row.paste(tile, (place * TILE + TILE_MARGIN, TILE_MARGIN))
    return row


class Canvas:
    """A figure that is laid out by hand, in inches from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width, height))
        self._axes: Axes = self.figure.add_axes((0, 0, 1, 1))
        self._axes.set(xlim=(0, width), ylim=(height, 0), autoscale_on=False)
        self._axes.set_axis_off()

    def image(self, picture: Image.Image, left: float, top: float, height: float) -> None:
        extent = (left, left + height * picture.width / picture.height, top + height, top)
        self._axes.imshow(picture, extent=extent, aspect="auto", interpolation="none")

    def text(self, left: float, middle: float, text: str, **style: Any) -> None:
        self._axes.text(left, middle, text, va="center", **style)

    def bar(self, left: float, middle: float, width: float, height: float, colour: str) -> None:
        box = Rectangle((left, middle - height / 2), width, height, facecolor=colour, linewidth=0)
        self._axes.add_artist(box)
