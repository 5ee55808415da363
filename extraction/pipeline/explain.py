"""Local explanations: one image, its top classes, and each concept's map and attribution."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor, nn

from extraction import bundle
from extraction.attribution.interface import Attribution, Attributor, as_heat
from extraction.attribution.visual_tcav import MAX_EXAMPLES, Negatives, calibrate, read_negatives
from extraction.bundle import Bundle
from extraction.data.listing import list_files, shuffled_files, subfolders
from extraction.data.pictures import Example, Photo
from extraction.data.selection import select, select_enough
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import build_head
from extraction.inference.precision import exact_float32
from extraction.methods.interface import Method
from extraction.methods.registry import method_named
from extraction.models.loading import load_cut
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.explainer import carried_negatives, open_attributor
from extraction.pipeline.stored.network import open_engine
from extraction.progress import Warn
from extraction.report.explanation import (
    EXAMPLES_SHOWN,
    ExplainedConcept,
    Explanation,
    ExplanationContent,
    PredictedClass,
)
from extraction.report.style import strip
from extraction.settings import Hardware, Model
from extraction.shared.file_names import printable

TOP_CLASSES = 3
MAX_CONCEPTS = 100
SEED = 0


class Explainer:
    """Explains images with a bundle's concepts, or with folders of examples collected by hand.

    A bundle brings its model, unless that is your own. Examples need `negatives`, a folder of
    unrelated photos, and so does `visual_tcav` for a bundle that carries none. `methods` are
    your own, for a bundle that encodes with a dictionary of theirs.
    """

    @exact_float32()
    def __init__(
        self,
        concepts: Bundle | str | os.PathLike[str],
        model: str | nn.Module | Model | None = None,
        *,
        negatives: str | os.PathLike[str] | None = None,
        visual_tcav: bool = False,
        methods: Sequence[str | type[Method]] = (),
        device: str = Hardware.device,
        precision: str = Hardware.precision,
        cache: str | os.PathLike[str] | None = None,
        warn: Warn = warnings.warn,
    ) -> None:
        if model is not None and not isinstance(model, Model):
            model = Model(model)
        hardware = Hardware(device, precision, Path(cache) if cache else None)
        self._negatives_folder = Path(os.path.abspath(negatives)) if negatives else None
        self._warn = warn
        self._bits: int | None = None
        self._attributor: Attributor
        source = concepts if isinstance(concepts, Bundle) else _bundle_or_folder(concepts)
        if isinstance(source, Bundle):
            kinds = [method_named(kind) if isinstance(kind, str) else kind for kind in methods]
            stored = StoredBundle(source, {kind.name: kind for kind in kinds})
            self._bits = stored.run.bits
            self.engine = open_engine(stored, model, hardware)
            self._head = build_head(self.engine.cut, self.engine.device)
            examples = {
                concept.name: stored.examples(concept, EXAMPLES_SHOWN)
                for concept in source.concepts
            }
            self._attributor = open_attributor(
                stored,
                self.engine,
                self._head,
                visual_tcav=visual_tcav,
                find_negatives=lambda: self._negatives(stored),
                seed=SEED,
            )
        else:
            self.engine = Engine(load_cut(model or Model()), hardware)
            self._head = build_head(self.engine.cut, self.engine.device)
            examples = self._read_examples(source)
            self._attributor = calibrate(
                self.engine, self._head, list(examples.values()), self._negatives(None)
            )
        self._names = list(examples)
        self._strips = {name: strip(examples[name], EXAMPLES_SHOWN) for name in self._names}

    @exact_float32()
    def explain(self, image: str | os.PathLike[str]) -> Explanation:
        engine, side = self.engine, self.engine.side
        photo = self._read_photo(Path(image))
        [activations] = engine.activations([photo], keep=False)
        logits = self._head.logits(activations)[0].cpu()
        classes = logits.topk(min(TOP_CLASSES, len(logits))).indices.tolist()
        content = ExplanationContent(
            image=printable(Path(image)),
            box=list(photo.source_box((0, 0, side, side), side)),
            model=engine.network.name,
            layer=engine.cut.layer.name,
            precision=engine.precision,
            measure=self._attributor.measure,
            classes=self._describe_classes(logits, classes),
            concepts=self._describe_concepts(self._attributor.attribute(activations, classes)),
        )
        return Explanation(content, photo.view(side), self._strips)

    def _describe_classes(self, logits: Tensor, classes: list[int]) -> list[PredictedClass]:
        probabilities = self.engine.network.require_head().probabilities(logits)
        return [
            PredictedClass(
                index=index,
                label=self.engine.network.labels.names[index],
                logit=float(logits[index]),
                probability=float(probabilities[index]),
            )
            for index in classes
        ]

    def _describe_concepts(self, attribution: Attribution) -> list[ExplainedConcept]:
        """By the size of their attribution to the top class."""
        local, heat = attribution.local[0].cpu(), attribution.heat[0].cpu()
        order = local[:, 0].abs().argsort(descending=True, stable=True).tolist()
        concepts = [
            ExplainedConcept(
                name=self._names[index], attributions=local[index].tolist(), map=_rows(heat[index])
            )
            for index in order
        ]
        if attribution.contrast is not None:
            contrast = as_heat(attribution.contrast)[0].cpu()
            for concept, index in zip(concepts, order, strict=True):
                concept["contrast_map"] = _rows(contrast[index])
        return concepts

    def _read_photo(self, path: Path) -> Photo:
        selection = select([path], 1, self.engine.cache)
        if not selection.photos:
            raise ExtractionError(f"{printable(path)}: {selection.skipped[path]}.")
        [photo] = selection.photos
        # On the scale of the photos that the concepts came from.
        return replace(photo, bits=max(photo.bits, self._bits or 0)) if photo.bits else photo

    def _negatives(self, stored: StoredBundle | None) -> Negatives:
        if self._negatives_folder:
            return read_negatives(self.engine, [self._negatives_folder], SEED, self._warn)
        if stored and (carried := carried_negatives(stored, self.engine)):
            return carried
        raise ExtractionError(
            "Visual-TCAV needs negatives for these concepts. "
            "Give a folder of unrelated photos with --negatives."
        )

    def _read_examples(self, folder: Path) -> dict[str, list[Example]]:
        """Each subfolder is a concept; a folder without any is one itself."""
        concepts = [path for path in subfolders(folder) if path != self._negatives_folder]
        if not concepts:
            return {printable(folder.name): self._examples_in(folder)}
        if loose := sum(path.parent == folder for path in list_files(folder)):
            self._warn(f"Left out {loose} files in {folder}: each subfolder is taken as a concept.")
        if len(concepts) > MAX_CONCEPTS:
            raise ExtractionError(f"{folder} holds over the limit of {MAX_CONCEPTS} concepts.")
        return {printable(concept.name): self._examples_in(concept) for concept in concepts}

    def _examples_in(self, folder: Path) -> list[Example]:
        files = shuffled_files([folder], SEED)
        if self._negatives_folder:
            files = [path for path in files if not path.is_relative_to(self._negatives_folder)]
        kind = f"examples in {folder}"
        photos = select_enough(files, MAX_EXAMPLES, self.engine.cache, kind, self._warn, fewest=1)
        return [Example.from_photo(photo) for photo in photos]


def _rows(heat: Tensor) -> list[list[float]]:
    rows: list[list[float]] = heat.double().numpy().round(4).tolist()
    return rows


def _bundle_or_folder(path: str | os.PathLike[str]) -> Bundle | Path:
    folders = bundle.find(path, required=False)
    if len(folders) > 1:
        raise ExtractionError(
            f"{os.fspath(path)} holds {len(folders)} bundles. Name one, such as {folders[0]}."
        )
    return bundle.load(folders[0]) if folders else Path(os.path.abspath(path))
