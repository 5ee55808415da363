"""A local explanation: its numbers, as in its JSON file, and its figure."""

import json
import os
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from PIL import Image

from extraction.bundle import write_whole
from extraction.data.heat_maps import overlay
from extraction.data.pictures import View
from extraction.errors import ExtractionError
from extraction.report.style import FAINT, MUTED, Canvas, render, shorten, styled
from extraction.settings import FIGURE_FORMATS
from extraction.shared.measures import MEASURES
from extraction.shared.plot_style import COLOURS

EXAMPLES_SHOWN = 5
MAX_ROWS = 20
OUTLINE_LEVEL = 0.5
# In inches.
WIDTH, MARGIN, HEADER, ROW = 7.6, 0.15, 2.35, 1.0
EXAMPLES_LEFT, TITLE_LEFT, BARS_LEFT, BARS_WIDTH = 1.2, 2.2, 5.2, 1.7


class PredictedClass(TypedDict):
    index: int
    label: str
    logit: float
    probability: float


class ExplainedConcept(TypedDict):
    name: str
    attributions: list[float]  # in the order of the classes
    map: list[list[float]]
    contrast_map: NotRequired[list[list[float]]]  # beside Visual-TCAV's


class ExplanationContent(TypedDict):
    image: str
    box: list[int]
    model: str
    layer: str
    precision: str
    measure: str
    classes: list[PredictedClass]
    concepts: list[ExplainedConcept]


@dataclass(frozen=True)
class Explanation:
    content: ExplanationContent
    view: View = field(repr=False)
    strips: Mapping[str, Image.Image] = field(repr=False)  # each concept's examples

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, or as a PNG, PDF or SVG figure, by the name's extension."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind not in ("json", *FIGURE_FORMATS):
            raise ExtractionError(f"{path} must end in .json, .png, .pdf or .svg.")
        write_whole(Path(path), self.encode(kind))

    def encode(self, kind: str) -> bytes:
        if kind == "json":
            return json.dumps(self.content, allow_nan=False).encode()
        return _draw(self, kind)


@styled()
def _draw(explanation: Explanation, kind: str) -> bytes:
    concepts = explanation.content["concepts"][:MAX_ROWS]
    bottom = HEADER + ROW * len(concepts)
    canvas = Canvas(WIDTH, bottom + 2 * MARGIN)
    _draw_prediction(canvas, explanation)
    _draw_headings(canvas, explanation.content)
    _draw_concepts(canvas, explanation, concepts)
    key = (
        "A map is warm where its concept is found, dark where not, "
        f"and outlined at {OUTLINE_LEVEL}."
    )
    if _has_contrast(explanation.content):
        key += " The second shows where it is found rather than its siblings."
    canvas.text(MARGIN, bottom + 0.12, key, color=MUTED, size=7)
    return render(canvas.figure, kind)


def _has_contrast(content: ExplanationContent) -> bool:
    return "contrast_map" in content["concepts"][0]


def _examples_left(content: ExplanationContent) -> float:
    return EXAMPLES_LEFT + ROW if _has_contrast(content) else EXAMPLES_LEFT


def _draw_prediction(canvas: Canvas, explanation: Explanation) -> None:
    content = explanation.content
    file_name = content["image"].rpartition("/")[2]
    network = f"{content['model']}, layer {content['layer']}"
    canvas.image(Image.fromarray(explanation.view), MARGIN, MARGIN, 1.8)
    canvas.text(TITLE_LEFT, 0.27, shorten(file_name, 50), size=11, weight="bold")
    canvas.text(TITLE_LEFT, 0.5, shorten(network, 70), color=MUTED)
    for place, predicted in enumerate(content["classes"]):
        middle, colour, probability = 0.95 + 0.38 * place, COLOURS[place], predicted["probability"]
        label = textwrap.shorten(predicted["label"].partition(",")[0], 34, placeholder="…")
        canvas.bar(TITLE_LEFT, middle, 0.16, 0.16, colour)
        canvas.text(TITLE_LEFT + 0.25, middle, label, size=10)
        canvas.bar(BARS_LEFT, middle, BARS_WIDTH, 0.16, FAINT)
        canvas.bar(BARS_LEFT, middle, BARS_WIDTH * probability, 0.16, colour)
        canvas.text(BARS_LEFT + BARS_WIDTH + 0.05, middle, f"{probability:.1%}")
    canvas.text(BARS_LEFT, 0.72, "Probability", color=MUTED)


def _draw_headings(canvas: Canvas, content: ExplanationContent) -> None:
    total = len(content["concepts"])
    concept_heading = f"Concept ({MAX_ROWS} of {total})" if total > MAX_ROWS else "Concept"
    middle = HEADER - 0.14
    canvas.text(MARGIN, middle, "Map", color=MUTED)
    if _has_contrast(content):
        canvas.text(MARGIN + ROW, middle, "Against siblings", color=MUTED)
    canvas.text(_examples_left(content), middle, concept_heading, color=MUTED)
    canvas.text(BARS_LEFT, middle, MEASURES[content["measure"]].local_title, color=MUTED)


def _draw_concepts(
    canvas: Canvas, explanation: Explanation, concepts: list[ExplainedConcept]
) -> None:
    values = np.array([concept["attributions"] for concept in concepts])
    lowest, highest = min(values.min(), 0), max(values.max(), 0)
    scale = BARS_WIDTH / (highest - lowest) if highest > lowest else BARS_WIDTH
    zero = BARS_LEFT - lowest * scale
    left = _examples_left(explanation.content)
    for row, concept in enumerate(concepts):
        top = HEADER + ROW * row
        canvas.bar(MARGIN, top, WIDTH - 2 * MARGIN, 0.008, FAINT)
        for column, values_of_map in enumerate([concept["map"], concept.get("contrast_map")]):
            if values_of_map:
                heat = overlay(explanation.view, np.array(values_of_map, np.float32), OUTLINE_LEVEL)
                canvas.image(heat, MARGIN + ROW * column, top + 0.04, ROW - 0.08)
        canvas.text(left + 0.02, top + 0.12, shorten(concept["name"], 35), weight="bold")
        strip_height = (BARS_LEFT - MARGIN - left) / EXAMPLES_SHOWN
        canvas.image(explanation.strips[concept["name"]], left, top + 0.21, strip_height)
        canvas.bar(zero - 0.008, top + 0.56, 0.008, 0.7, MUTED)
        for place, value in enumerate(concept["attributions"]):
            middle = top + 0.34 + 0.22 * place
            canvas.bar(zero, middle, value * scale, 0.16, COLOURS[place])
            canvas.text(zero + max(value, 0) * scale + 0.05, middle, f"{value:z.3f}")
