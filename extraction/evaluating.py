"""Measuring the bundles of one class on the same photos."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import msgspec
import numpy as np
import torch
from torch import Tensor

from extraction.bundle import EMBEDDINGS, IMPORTANCES, Bundle, load, write_whole
from extraction.errors import ExtractionError
from extraction.explain.attribution import Attributor
from extraction.explain.visual_tcav import Negatives, VisualTcav, read_negatives
from extraction.fitting import fit_directions
from extraction.inference.engine import Engine
from extraction.label_check import label_warning
from extraction.methods.findings import unit_rows
from extraction.metrics import faith
from extraction.metrics.deletion import c_deletion
from extraction.metrics.machine_player import MachinePlayer
from extraction.photos import Photo, list_files, printable, select_enough, subfolders
from extraction.reopening import Saved, rows_of
from extraction.results import (
    BundleResult,
    ClassResult,
    ConceptResult,
    HeldOut,
    Similarity,
    estimate,
)
from extraction.settings import MAX_PHOTOS, MIN_PHOTOS, Evaluation


@dataclass(frozen=True)
class Bench:
    """What every class is measured with."""

    photos: Path
    negatives: Path | None
    settings: Evaluation
    player: MachinePlayer
    warn: Callable[[str], None]


class ClassEvaluation:
    def __init__(self, bench: Bench, engine: Engine, bundles: Sequence[Saved]) -> None:
        self.bench, self.engine, self.seed = bench, engine, bench.settings.seed
        self.manifest = bundles[0].bundle.manifest
        self.class_index = bundles[0].class_index(engine)
        self.folder = self._find_folder()
        files, kind = list_files(self.folder), f"photos in {self.folder}"
        self.all_photos = select_enough(files, MAX_PHOTOS, engine.cache, kind, bench.warn)
        seen = {checksum for one in bundles for checksum in self._seen_by(one)}
        Random(self.seed).shuffle(self.all_photos)
        self.all_photos.sort(key=lambda photo: photo.checksum in seen)
        self.photos = self.all_photos[: bench.settings.max_images]
        self.unseen = sum(photo.checksum not in seen for photo in self.photos)
        self._labels: Counter[str] = Counter()
        self._doubt = label_warning(engine, self.photos, self.class_index)

    def measure(self, saved: Saved, folder: Path) -> tuple[BundleResult, Bundle]:
        """The result, and the bundle with the machine player's embeddings."""
        engine, bundle, notes = self.engine, saved.bundle, [self._doubt] if self._doubt else []
        if not self._trusts_photos_for(bundle):
            notes.append("So the bundle is left as it was, without these importances.")
        attributor = saved.attributor(
            engine, self.bench.settings.visual_tcav, lambda: self._negatives(saved), self.seed
        )
        maps, local, importance = self._attribute(attributor)
        order = importance.mean(0).argsort(descending=True, stable=True).tolist()
        concepts = [
            ConceptResult(
                bundle.concepts[j].name,
                bundle.concepts[j].coherence,
                estimate(importance[:, j].numpy()),
                float(local[:, j].mean()),
            )
            for j in order
        ]
        deletion = c_deletion(engine, self.photos, maps[:, order], self.class_index, self.seed)
        held_out = percent = None
        try:
            held_out = self._held_out(saved)
        except ExtractionError as error:
            notes.append(f"No Faith score. {error}")
        if held_out and held_out.photos < faith.MIN_PHOTOS:
            notes.append(f"Coherence, and so Faith, needs {faith.MIN_PHOTOS} held-out photos.")
        if held_out and held_out.fitted.fidelity == 0:
            notes.append(
                "Fidelity is 0: the rebuilt logit errs by more than the photos add to the logit."
            )
        try:
            bundle = self.bench.player.with_embeddings(bundle)
            percent = 100 * self.bench.player.score(
                bundle, self.bench.settings.questions, self.seed
            )
        except ExtractionError as error:
            notes.append(f"No machine player's score. {error}")
        method = bundle.manifest.method
        self._labels[method] += 1
        result = BundleResult(
            bundle=printable(folder),
            method=method,
            label=method.upper() + f" ({self._labels[method]})" * (self._labels[method] > 1),
            measure=attributor.measure,
            concepts=concepts,
            similarity=self._similarity(saved, attributor),
            deletion=deletion,
            held_out=held_out,
            machine_player_percent=percent,
            notes=notes,
        )
        return result, bundle

    def result(self, bundles: list[BundleResult]) -> ClassResult:
        manifest = self.manifest
        return ClassResult(
            manifest.class_name,
            self.class_index,
            manifest.model,
            manifest.layer,
            self.engine.describe(),
            [self._source(photo) for photo in self.photos],
            self.unseen,
            bundles,
        )

    def _attribute(self, attributor: Attributor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps (n, concepts, h, w), then local attributions and importances (n, concepts)."""
        batches = self.engine.features(self.photos)
        found = [attributor.attribute(batch, [self.class_index]) for batch in batches]
        return (
            torch.cat([one.maps for one in found]).cpu(),
            torch.cat([one.local[..., 0] for one in found]).cpu(),
            torch.cat([one.importance[..., 0] for one in found]).cpu(),
        )

    def _held_out(self, saved: Saved) -> HeldOut:
        """On photos that the bundle did not see; if too few, on a new fit that leaves some out."""
        engine, most = self.engine, self.bench.settings.max_images
        if (directions := saved.directions(engine)) is None:
            raise ExtractionError("It needs a method's directions, and this bundle has none.")
        seen = self._seen_by(saved)
        photos = [photo for photo in self.all_photos if photo.checksum not in seen][:most]
        wanted = min(most, max(faith.MIN_PHOTOS, len(self.all_photos) // 5))
        held, rest = self.all_photos[:wanted], self.all_photos[wanted:]
        rest = sorted((one for one in rest if one.checksum in seen), key=lambda one: one.checksum)
        method = saved.method
        refitted = len(photos) < min(wanted, faith.MIN_PHOTOS) and len(rest) >= MIN_PHOTOS
        if refitted and method:
            rows = fit_directions(method, engine, rest, self.class_index, saved.run.seed)
            photos, directions = held, torch.from_numpy(rows).to(engine.device).T
        elif len(photos) < 2:
            raise ExtractionError(
                "The fit saw these photos, and there are too few to hold some out."
            )
        bases = [directions, faith.random_directions(directions, self.seed)]
        scores = faith.faith_of(
            engine.head, engine.features(photos), bases, self.class_index, self.seed
        )
        return HeldOut(len(photos), photos is held, *scores)

    def _similarity(self, saved: Saved, attributor: Attributor) -> Similarity:
        """Of ABC's CAVs before any is dropped or merged, else of the vectors that explain."""
        manifest = saved.bundle.manifest
        concepts = list(manifest.concepts)
        unmerged = [one for one in (*concepts, *manifest.dropped) if len(one.components) == 1]
        if unmerged and (cavs := saved.array("cavs", self.engine, 2)) is not None:
            concepts = sorted(unmerged, key=lambda concept: concept.components)
            kind, vectors = "CAVs", cavs[rows_of(concepts, len(cavs))]
        elif isinstance(attributor, VisualTcav):
            kind, vectors = "CAVs", attributor.cavs.cpu().numpy()
        else:
            directions = saved.arrays["directions"]
            concepts.sort(key=lambda concept: concept.components)
            kind, vectors = "NMF directions", directions[rows_of(concepts, len(directions))]
        units = unit_rows(vectors).astype(np.float64)
        return Similarity(kind, [one.name for one in concepts], (units @ units.T).round(4).tolist())

    def _trusts_photos_for(self, bundle: Bundle) -> bool:
        """Photos that the network doubts count only if the bundle was made from them."""
        fitted_on = set(bundle.manifest.photos.values())
        return not self._doubt or all(photo.checksum in fitted_on for photo in self.photos)

    def store(self, bundle: Bundle, folder: Path, result: BundleResult) -> None:
        """Adds the importances and the embeddings to the bundle in `folder`."""
        if not self._trusts_photos_for(bundle):
            return
        current = load(folder)
        if current.manifest != bundle.manifest:
            raise ExtractionError("It was replaced while it was being measured.")
        names = {concept.name for concept in bundle.concepts}
        importances = {
            measure: {name: value for name, value in values.items() if name in names}
            for measure, values in current.importances.items()
            if names <= values.keys()
        }
        importances[result.measure] = {one.name: one.importance for one in result.concepts}
        try:
            write_whole(folder / IMPORTANCES, msgspec.json.format(msgspec.json.encode(importances)))
            with suppress(KeyError):
                write_whole(folder / EMBEDDINGS, bundle.files[EMBEDDINGS])
        except OSError as error:
            self.bench.warn(f"The importances were not added to {folder}: {error.strerror}.")

    def _negatives(self, saved: Saved) -> Negatives:
        bench, labels = self.bench, self.engine.network.labels
        if not bench.negatives and (own := saved.own_negatives(self.engine)):
            return own
        others = [
            one
            for one in subfolders(bench.photos)
            if one != self.folder and labels.sole_match(one.name) not in (None, self.class_index)
        ]
        if not (folders := [bench.negatives] if bench.negatives else others):
            raise ExtractionError("Visual-TCAV needs unrelated photos; give --negatives.")
        return read_negatives(self.engine, folders, self.seed, bench.warn, self.all_photos)

    def _find_folder(self) -> Path:
        folders, name = subfolders(self.bench.photos), self.manifest.class_name
        class_of = self.engine.network.labels.sole_match
        matches = [one for one in folders if printable(one.name) == name] or [
            one for one in folders if class_of(one.name) == self.class_index
        ]
        if not matches:
            raise ExtractionError(f"No folder in {self.bench.photos} holds the class {name!r}.")
        return matches[0]

    def _seen_by(self, saved: Saved) -> set[str]:
        """Checksums. Where a bundle lists none, any photo may have been seen."""
        listed = saved.bundle.manifest.photos.values()
        return set(listed or (photo.checksum for photo in self.all_photos))

    def _source(self, photo: Photo) -> str:
        return printable(photo.path.relative_to(self.folder.parent).as_posix())
