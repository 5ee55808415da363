"""Local explanations: one image, its top classes, and each concept's map and attribution."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn

from extraction import bundle
from extraction.bundle import Bundle, write_whole
from extraction.errors import ExtractionError
from extraction.explain.visual_tcav import MAX_EXAMPLES, Negatives, calibrate, read_negatives
from extraction.inference.engine import Engine
from extraction.networks import load_network
from extraction.photos import (
    Example,
    draw_order,
    list_files,
    printable,
    select,
    select_enough,
    subfolders,
)
from extraction.reopening import Saved
from extraction.report import explanation as figure
from extraction.settings import FIGURE_FORMATS, Hardware, Model

TOP_CLASSES = 3
MAX_CONCEPTS = 100


@dataclass(frozen=True)
class Explanation:
    content: dict[str, Any]  # as in the JSON file
    _pictures: figure.Pictures = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, or as a PNG, PDF or SVG figure, by the name's extension."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind not in ("json", *FIGURE_FORMATS):
            raise ExtractionError(f"{path} must end in .json, .png, .pdf or .svg.")
        write_whole(Path(path), self.encode(kind))

    def encode(self, kind: str) -> bytes:
        if kind == "json":
            return json.dumps(self.content, allow_nan=False).encode()
        return figure.draw(self.content, self._pictures, kind)


class Explainer:
    """Explains images with a bundle's concepts, or with folders of examples collected by hand.

    A bundle brings its model, unless that is your own. Examples need `negatives`, a folder of
    unrelated photos, and so does `visual_tcav` for a CRAFT or ICE bundle.
    """

    def __init__(
        self,
        concepts: Bundle | str | os.PathLike[str],
        model: str | nn.Module | Model | None = None,
        *,
        negatives: str | os.PathLike[str] | None = None,
        visual_tcav: bool = False,
        device: str = Hardware.device,
        precision: str = Hardware.precision,
        cache: str | os.PathLike[str] | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        given = model if model is None or isinstance(model, Model) else Model(model)
        hardware = Hardware(device, precision, Path(cache) if cache else None)
        self._negatives = Path(os.path.abspath(negatives)) if negatives else None
        self._warn = warn
        source = concepts if isinstance(concepts, Bundle) else _bundle_or_folder(concepts)
        if isinstance(source, Bundle):
            saved = Saved(source)
            self.engine = saved.open_engine(given, hardware)
            examples = {one.name: saved.examples(one) for one in source.concepts}
            own = None if negatives else saved.own_negatives(self.engine)
            self._attributor = saved.attributor(
                self.engine, visual_tcav, lambda: own or self._read_negatives(), seed=0
            )
        else:
            self.engine = Engine(load_network(given or Model()), hardware)
            examples = self._read_examples(source)
            self._attributor = calibrate(self.engine, [*examples.values()], self._read_negatives())
        self._names = list(examples)
        self._strips = {name: figure.strip_of(own) for name, own in examples.items()}

    def explain(self, image: str | os.PathLike[str]) -> Explanation:
        engine, network = self.engine, self.engine.network
        selection = select([Path(image)], 1, engine.cache)
        if not selection.photos:
            raise ExtractionError(f"{printable(Path(image))}: {selection.skipped[Path(image)]}.")
        [photo] = selection.photos
        [features] = engine.features([photo], keep=False)
        logits = engine.head.logits(features)[0]
        probabilities = logits.softmax(0)
        classes = logits.topk(min(TOP_CLASSES, len(logits))).indices.tolist()
        found = self._attributor.attribute(features, classes)
        local, heat = found.local[0].cpu(), found.heat[0].cpu()
        content = {
            "image": printable(Path(image)),
            "box": list(photo.source_box((0, 0, network.side, network.side), network.side)),
            "model": network.name,
            "layer": network.layer.name,
            "precision": engine.precision,
            "measure": self._attributor.measure,
            "classes": [
                {
                    "index": index,
                    "label": network.labels.names[index],
                    "logit": float(logits[index]),
                    "probability": float(probabilities[index]),
                }
                for index in classes
            ],
            "concepts": [
                {
                    "name": self._names[j],
                    "attributions": local[j].tolist(),
                    "map": heat[j].double().numpy().round(4).tolist(),
                }
                for j in local[:, 0].abs().argsort(descending=True, stable=True).tolist()
            ],
        }
        return Explanation(content, figure.Pictures(photo.view(network.side), self._strips))

    def _read_negatives(self) -> Negatives:
        if self._negatives is None:
            raise ExtractionError(
                "Visual-TCAV needs negatives for these concepts. "
                "Give a folder of unrelated photos with --negatives."
            )
        return read_negatives(self.engine, [self._negatives], 0, self._warn)

    def _read_examples(self, folder: Path) -> dict[str, list[Example]]:
        """Each subfolder is a concept; a folder without any is one itself."""
        folders = [one for one in subfolders(folder) if one != self._negatives] or [folder]
        if folders != [folder] and (
            loose := sum(one.parent == folder for one in list_files(folder))
        ):
            self._warn(f"Left out {loose} files in {folder}: each subfolder is taken as a concept.")
        if len(folders) > MAX_CONCEPTS:
            raise ExtractionError(f"{folder} holds over the limit of {MAX_CONCEPTS} concepts.")
        return {printable(one.name): self._examples_in(one) for one in folders}

    def _examples_in(self, folder: Path) -> list[Example]:
        files: Sequence[Path] = draw_order([folder], seed=0)
        if self._negatives:
            files = [path for path in files if not path.is_relative_to(self._negatives)]
        kind = f"examples in {folder}"
        photos = select_enough(files, MAX_EXAMPLES, self.engine.cache, kind, self._warn, fewest=1)
        return list(map(Example.of, photos))


def _bundle_or_folder(path: str | os.PathLike[str]) -> Bundle | Path:
    folders = bundle.find(path, required=False)
    if len(folders) > 1:
        raise ExtractionError(
            f"{os.fspath(path)} holds {len(folders)} bundles. Name one, such as {folders[0]}."
        )
    return bundle.load(folders[0]) if folders else Path(os.path.abspath(path))
