"""A bundle's concepts as rows of pictures, with the dropped and the merged marked."""

import io
from dataclasses import dataclass
from typing import Literal

from matplotlib.figure import Figure
from msgspec.structs import replace
from PIL import Image

from extraction.bundle import Bundle, Concept, Estimate
from extraction.data.pictures import Example
from extraction.metrics.results import BundleResult
from extraction.report.style import (
    DROPPED,
    INK,
    MERGED,
    MUTED,
    Canvas,
    render,
    shorten,
    strip,
    styled,
)

PICTURES_SHOWN = 10
ROW, CAPTION_WIDTH = 0.6, 1.75  # inches
MARK_COLOURS = {"": INK, "dropped": DROPPED, "merged": MERGED}


@dataclass(frozen=True)
class Row:
    concept: Concept
    importance: Estimate | None = None
    mark: Literal["", "dropped", "merged"] = ""
    remark: str = ""


@dataclass(frozen=True)
class Sheet:
    """Holds its pictures encoded, so that those of many bundles fit in memory."""

    rows: list[Row]
    halves: list[list[bytes]]  # two JPEGs a row, so that it can wrap on a narrow screen
    pdf: bytes

    @property
    def has_prototypes(self) -> bool:
        return bool(self.rows[0].concept.prototypes)


@styled()
def draw_sheet(bundle: Bundle, result: BundleResult) -> Sheet:
    rows = _rows(bundle, result)
    strips = [_strip(bundle, row.concept) for row in rows]
    return Sheet(rows, [_halves(image) for image in strips], render(_figure(rows, strips), "pdf"))


def _rows(bundle: Bundle, result: BundleResult) -> list[Row]:
    """By importance. A merged concept's parts follow it, and the dropped come last."""
    by_name = {concept.name: concept for concept in bundle.concepts}
    rows = []
    for measured in result.concepts:
        concept = replace(by_name[measured.name], coherence=measured.coherence)
        rows.append(Row(concept, measured.importance))
        for part in bundle.manifest.dropped:
            if part.merged_into == measured.name:
                rows.append(Row(part, mark="merged", remark=f"merged into {measured.name}"))
    for concept in bundle.manifest.dropped:
        if concept.reason == "incoherent":
            rows.append(Row(concept, mark="dropped", remark="dropped as incoherent"))
    return rows


def _strip(bundle: Bundle, concept: Concept) -> Image.Image:
    files = concept.prototypes or [patch.file for patch in concept.patches]
    examples = [Example.from_bytes(bundle.files[file]) for file in files[:PICTURES_SHOWN]]
    return strip(examples, PICTURES_SHOWN)


def _halves(image: Image.Image) -> list[bytes]:
    halves = []
    for left in (0, image.width // 2):
        buffer = io.BytesIO()
        half = image.crop((left, 0, left + image.width // 2, image.height))
        half.save(buffer, "JPEG", quality=82)
        halves.append(buffer.getvalue())
    return halves


def _figure(rows: list[Row], strips: list[Image.Image]) -> Figure:
    canvas = Canvas(CAPTION_WIDTH + PICTURES_SHOWN * ROW, ROW * len(rows))
    for place, (row, image) in enumerate(zip(rows, strips, strict=True)):
        top, colour, concept = ROW * place, MARK_COLOURS[row.mark], row.concept
        canvas.image(image, CAPTION_WIDTH, top, ROW)
        canvas.text(0.1, top + 0.14, shorten(concept.name, 22), weight="bold", color=colour, size=8)
        if concept.coherence is not None:
            text = f"coherence {concept.coherence:.2f}"
            canvas.text(0.1, top + 0.31, text, color=MUTED, size=7.5)
        if row.importance:
            text = f"importance {row.importance.mean:.3f}"
            canvas.text(0.1, top + 0.46, text, color=MUTED, size=7.5)
        elif row.mark:
            canvas.bar(0.01, top + ROW / 2, 0.04, ROW - 0.04, colour)
            canvas.text(0.1, top + 0.46, shorten(row.remark, 27), color=colour, size=7.5)
    return canvas.figure
