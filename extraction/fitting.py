"""One class and one method, from a folder of photos to a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from extraction.bundle import FORMAT, Bundle, Manifest
from extraction.cache import REVISION, digest
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.label_check import label_warning
from extraction.methods import craft, ice
from extraction.methods.abc import concepts as abc
from extraction.methods.findings import Findings, Vectors
from extraction.packing import pack
from extraction.photos import Photo, draw_order, printable, select_enough
from extraction.settings import Abc, Craft, Method, Sampling

LIBRARIES = ("conceptmatch", "torch", "timm", "numpy", "scikit-image", "pillow")
ENOUGH_PATCHES_PER_MEMBER = 4


@dataclass(frozen=True)
class Task:
    folder: Path
    class_index: int
    method: Method
    sampling: Sampling
    negative_folders: tuple[Path, ...]


class Fit:
    """A task with its photos chosen: enough to tell whether a saved bundle already answers it."""

    def __init__(self, task: Task, engine: Engine, warn: Callable[[str], None]) -> None:
        self.task, self.engine, self.warn = task, engine, warn
        self.class_name = printable(task.folder.name)
        sampling = task.sampling
        files = draw_order([task.folder], sampling.seed)
        self.photos = self._select(files, sampling.max_images, f"photos in {task.folder}")
        self.negatives = self._select_negatives() if isinstance(task.method, Abc) else []
        self.sources = {
            photo: printable(photo.path.relative_to(task.folder.parent).as_posix())
            for photo in self.photos
        }
        self.label_doubt = label_warning(engine, self.photos, task.class_index)
        if self.label_doubt:
            self.warn(self.label_doubt)

    def is_answered_by(self, manifest: Manifest) -> bool:
        return all(getattr(manifest, name) == value for name, value in self._identity().items())

    def check_may_replace(self, manifest: Manifest) -> None:
        """Photos that the network doubts never take the place of a bundle of other photos."""
        fitted_on = set(manifest.photos.values())
        shared = sum(photo.checksum in fitted_on for photo in self.photos)
        if self.label_doubt and 2 * shared < min(len(fitted_on), len(self.photos)):
            raise ExtractionError(
                "The label is in doubt, so the bundle that was made from other photos is kept. "
                "If the label is right, delete that bundle or choose another --out."
            )

    def run(self) -> Bundle:
        findings = self._find_concepts()
        available, wanted = findings.candidates, self.task.method.patches
        if available < ENOUGH_PATCHES_PER_MEMBER * wanted:
            self.warn(
                f"There are only {available} patches for concepts of {wanted} each, so the "
                "concepts overlap heavily. Use more photos, or lower --patches."
            )
        side = self.engine.network.side
        packed = pack(findings, self.sources, self.negatives, self.class_name, side)
        manifest = Manifest(
            **self._identity(),
            diagnostics={"patches": available, **findings.diagnostics},
            concepts=packed.concepts,
            dropped=packed.dropped,
            negatives=packed.negatives,
        )
        return Bundle(manifest, packed.files)

    def _find_concepts(self) -> Findings:
        method, seed = self.task.method, self.task.sampling.seed
        if isinstance(method, Abc):
            return abc.find_concepts(method, self.engine, self.photos, self.negatives, seed)
        return _unrefined(method, self.engine, self.photos, self.task.class_index, seed)

    def _identity(self) -> dict[str, Any]:
        """The manifest's fields that are known before the run, and that decide the rest."""
        network = self.engine.network
        run = {
            "parameters": self.task.method,
            **vars(self.task.sampling),
            **self.engine.describe(),
            "negatives": len(self.negatives),
            "negatives_sha256": digest([photo.checksum for photo in self.negatives]),
            "revision": REVISION,
            "versions": {library: version(library) for library in LIBRARIES},
        }
        return {
            "format": FORMAT,
            "method": self.task.method.name,
            "model": network.name,
            "layer": network.layer.name,
            "class_name": self.class_name,
            "class_index": self.task.class_index,
            "run": msgspec.json.decode(msgspec.json.encode(run)),  # as it will be read back
            "photos": {source: photo.checksum for photo, source in self.sources.items()},
        }

    def _select_negatives(self) -> list[Photo]:
        task = self.task
        if not task.negative_folders:
            raise ExtractionError(
                "ABC needs negatives, and there is no other class to take them from. "
                "Give a folder of unrelated photos with --negatives."
            )
        files = draw_order(task.negative_folders, task.sampling.seed)
        foreign = [path for path in files if not path.is_relative_to(task.folder)]
        return self._select(foreign, task.sampling.max_negatives, "negatives", exclude=self.photos)

    def _select(
        self, files: Sequence[Path], limit: int, kind: str, exclude: Sequence[Photo] = ()
    ) -> list[Photo]:
        return select_enough(files, limit, self.engine.cache, kind, self.warn, exclude)


def fit_directions(
    method: Method, engine: Engine, photos: Sequence[Photo], class_index: int, seed: int
) -> Vectors:
    """Hᵀ, (r, d), as the method finds it in these photos."""
    return _unrefined(method, engine, photos, class_index, seed).arrays["directions"]


def _unrefined(
    method: Method, engine: Engine, photos: Sequence[Photo], class_index: int, seed: int
) -> Findings:
    if isinstance(method, Abc):
        return abc.find_candidates(method, engine, photos, seed)[0]
    if isinstance(method, Craft):
        return craft.find_concepts(method, engine, photos, seed)
    return ice.find_concepts(method, engine, photos, class_index, seed)
