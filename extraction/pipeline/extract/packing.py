"""Turning a method's result into a bundle's concepts and files."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import safetensors.numpy
import torch
from msgspec.structs import asdict
from PIL import Image

from extraction.bundle import ARRAYS, Concept, DroppedConcept, Patch
from extraction.data.cutouts import Cutout, cut_patches, jpeg
from extraction.data.heat_maps import overlay
from extraction.data.pictures import Photo
from extraction.dictionaries.cosines import Vectors
from extraction.errors import ExtractionError
from extraction.methods.fit_result import FitResult, FittedConcept, RejectedConcept
from extraction.progress import track

MAX_DECODERS = 8  # each holds a full-size photo
NEGATIVES_KEPT = 100
Files = dict[str, bytes]


@dataclass(frozen=True)
class Packed:
    concepts: list[Concept]
    dropped: list[DroppedConcept]
    negatives: list[str]
    files: Files


def pack(
    result: FitResult,
    sources: Mapping[Photo, str],
    negatives: Sequence[Photo],
    class_name: str,
    side: int,
) -> Packed:
    """`sources` names the photos, in the order that the method saw them."""
    packer = _Packer(result, sources, class_name, side)
    concepts = [packer.add_concept(concept) for concept in result.concepts]
    dropped = [packer.add_rejected(rejected) for rejected in result.rejected]
    kept = [packer.add_negative(*numbered) for numbered in enumerate(negatives[:NEGATIVES_KEPT])]
    arrays = arrays_file(
        directions=result.directions, cavs=result.cavs, negative_mean=result.negative_mean
    )
    return Packed(concepts, dropped, kept, {ARRAYS: arrays, **packer.draw_images()})


class _Packer:
    """Notes the images that the manifest names, and then draws them all at once."""

    def __init__(
        self, result: FitResult, sources: Mapping[Photo, str], class_name: str, side: int
    ) -> None:
        self._result = result
        self._sources = sources
        self._photos = list(sources)
        self._class_name = class_name
        self._side = side
        self._patch_boxes: defaultdict[Photo, dict[str, Cutout]] = defaultdict(dict)
        self._drawings: list[Callable[[], Files]] = []

    def add_concept(self, concept: FittedConcept) -> Concept:
        indices, scores = concept.patches.tolist(), concept.scores.tolist()
        return Concept(
            name=self._name(concept),
            patches=[
                self._add_patch(index, score) for index, score in zip(indices, scores, strict=True)
            ],
            coherence=round(float(concept.coherence), 6),
            components=list(concept.components),
            weight=None if concept.weight is None else float(f"{concept.weight:.5g}"),
            prototypes=[
                self._add_prototype(index, heat)
                for index, heat in zip(indices, concept.heat_maps, strict=False)
            ],
        )

    def add_rejected(self, rejected: RejectedConcept) -> DroppedConcept:
        return DroppedConcept(
            **asdict(self.add_concept(rejected.concept)),
            reason=rejected.reason,
            merged_into=self._name(rejected.merged_into) if rejected.merged_into else None,
        )

    def add_negative(self, number: int, photo: Photo) -> str:
        file = f"negatives/{number:03d}.jpg"
        self._drawings.append(lambda: {file: jpeg(Image.fromarray(photo.view(self._side)))})
        return file

    def draw_images(self) -> Files:
        cuts = [partial(cut_patches, photo, boxes) for photo, boxes in self._patch_boxes.items()]
        drawings = [*self._drawings, *cuts]
        files = {}
        with ThreadPoolExecutor(min(MAX_DECODERS, torch.get_num_threads())) as pool:
            results = pool.map(lambda draw: draw(), drawings)
            for images in track(results, "cutting patches", len(drawings)):
                files.update(images)
        return files

    def _name(self, concept: FittedConcept) -> str:
        """Cut short to stay within the format's 200 characters."""
        numbers = concept.components[:30] if concept.number is None else [concept.number]
        components = "+".join(map(str, numbers))
        return f"{self._class_name[:100]}_{components}"

    def _add_patch(self, index: int, score: float) -> Patch:
        photo = self._photos[self._result.photo_indices[index]]
        file = f"patches/{index:05d}.jpg"
        in_view = self._result.boxes[index]
        box = photo.source_box(in_view, self._side)
        mask = None
        if self._result.mask_of:
            mask = Image.fromarray(self._result.mask_of(index)).crop(tuple(in_view.tolist()))
        self._patch_boxes[photo][file] = Cutout(box, mask)
        return Patch(file, self._sources[photo], box, round(score, 6))

    def _add_prototype(self, index: int, heat: Vectors) -> str:
        photo = self._photos[self._result.photo_indices[index]]
        file = f"prototypes/{index:05d}.jpg"
        level = self._result.heat_level
        self._drawings.append(lambda: {file: jpeg(overlay(photo.view(self._side), heat, level))})
        return file


def arrays_file(**offered: Vectors | None) -> bytes:
    arrays = {}
    for name, array in offered.items():
        if array is not None:
            if not np.isfinite(array).all():
                raise ExtractionError(f"The method's {name} are not all finite numbers.")
            # safetensors writes an array's memory as it lies, so a transposed one would be garbled.
            arrays[name] = np.ascontiguousarray(array, np.float32)
    return safetensors.numpy.save(arrays)
