"""The photos on which the bundles of one class are measured."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from extraction.bundle import Manifest
from extraction.data.listing import list_files, subfolders
from extraction.data.pictures import Photo
from extraction.data.selection import select_enough
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.pipeline.label_check import label_warning
from extraction.progress import Warn
from extraction.settings import MAX_PHOTOS, Evaluation


class ClassPhotos:
    """`all` is the class's folder in a seeded order, with the photos that no fit has seen first.

    `sample` is the start of it.
    """

    def __init__(
        self,
        root: Path,
        manifests: Sequence[Manifest],
        class_index: int,
        engine: Engine,
        settings: Evaluation,
        warn: Warn,
    ) -> None:
        name = manifests[0].class_name
        folders = engine.network.labels.folders_of(name, class_index, subfolders(root))
        if not folders:
            raise ExtractionError(f"No folder in {root} holds the class {name!r}.")
        self.folder = folders[0]
        self.class_index = class_index
        files = list_files(self.folder)
        self.all = select_enough(files, MAX_PHOTOS, engine.cache, f"photos in {self.folder}", warn)
        seen = {photo for manifest in manifests for photo in self.seen_by(manifest)}
        Random(settings.seed).shuffle(self.all)
        self.all.sort(key=lambda photo: photo in seen)
        self.sample = self.all[: settings.max_images]
        self.unseen_count = sum(photo not in seen for photo in self.sample)
        self.label_doubt = label_warning(engine, self.sample, class_index)

    def seen_by(self, manifest: Manifest) -> set[Photo]:
        """Where a bundle lists no photos, it may have seen any."""
        checksums = set(manifest.photos.values())
        return {photo for photo in self.all if photo.checksum in checksums or not checksums}

    def are_trusted_for(self, manifest: Manifest) -> bool:
        """Photos that the network doubts count only if the bundle was made from them."""
        checksums = set(manifest.photos.values())
        return not self.label_doubt or all(photo.checksum in checksums for photo in self.sample)
