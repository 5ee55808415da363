"""Measuring the bundles of one class on the same photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from extraction.attribution.interface import Attributor
from extraction.attribution.visual_tcav import Negatives, VisualTcav, read_negatives
from extraction.bundle import Bundle, Concept
from extraction.data.listing import source_name, subfolders
from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.metrics import faith
from extraction.metrics.deletion import c_deletion
from extraction.metrics.machine_player import MachinePlayer
from extraction.metrics.results import (
    BundleResult,
    ClassResult,
    ConceptResult,
    HeldOut,
    Similarity,
    estimate,
)
from extraction.pipeline.evaluate.held_out import measure_held_out
from extraction.pipeline.evaluate.photos import ClassPhotos
from extraction.pipeline.stored.contents import StoredBundle, components_of
from extraction.pipeline.stored.explainer import carried_negatives, open_attributor
from extraction.pipeline.stored.network import class_index_of
from extraction.progress import Warn
from extraction.settings import Evaluation
from extraction.shared.file_names import printable


@dataclass(frozen=True)
class EvaluationInput:
    """What every class is measured with."""

    photos: Path  # holds one folder for each class
    negatives: Path | None
    settings: Evaluation
    player: MachinePlayer
    warn: Warn


class ClassEvaluation:
    def __init__(
        self, given: EvaluationInput, engine: Engine, head: Head, bundles: Sequence[StoredBundle]
    ) -> None:
        self._given = given
        self._settings = given.settings
        self._engine = engine
        self._head = head
        self._manifest = bundles[0].manifest
        self._class_index = class_index_of(bundles[0], engine.network.labels)
        self._bundles_by_method: Counter[str] = Counter()
        manifests = [stored.manifest for stored in bundles]
        self.photos = ClassPhotos(
            given.photos, manifests, self._class_index, engine, given.settings, given.warn
        )

    def measure(self, stored: StoredBundle, folder: Path) -> tuple[BundleResult, Bundle]:
        """The result, and the bundle with the machine player's embeddings."""
        notes = []
        if self.photos.label_doubt:
            notes.append(self.photos.label_doubt)
        if not self.photos.are_trusted_for(stored.manifest):
            notes.append("So the bundle is left as it was, without these importances.")
        attributor = open_attributor(
            stored,
            self._engine,
            self._head,
            visual_tcav=self._settings.visual_tcav,
            find_negatives=lambda: self._negatives(stored),
            seed=self._settings.seed,
        )
        concepts, maps = self._rank(stored.bundle.concepts, attributor)
        deletion = c_deletion(
            self._engine,
            self._head,
            self.photos.sample,
            maps,
            self._class_index,
            self._settings.seed,
        )
        held_out = self._held_out(stored, notes)
        embedded, percent = self._play(stored.bundle, notes)
        result = BundleResult(
            bundle=printable(folder),
            method=stored.manifest.method,
            label=self._next_label(stored.manifest.method),
            measure=attributor.measure,
            concepts=concepts,
            similarity=self._similarity(stored, attributor),
            deletion=deletion,
            held_out=held_out,
            machine_player_percent=percent,
            notes=notes,
        )
        return result, embedded

    def result(self, bundles: list[BundleResult]) -> ClassResult:
        return ClassResult(
            class_name=self._manifest.class_name,
            class_index=self._class_index,
            model=self._manifest.model,
            layer=self._manifest.layer,
            network=self._engine.fingerprint,
            photos=[source_name(photo.path, self.photos.folder) for photo in self.photos.sample],
            unseen_photos=self.photos.unseen_count,
            bundles=bundles,
        )

    def _rank(
        self, concepts: Sequence[Concept], attributor: Attributor
    ) -> tuple[list[ConceptResult], Tensor]:
        """The concepts by falling importance, and their maps in that order: (n, concepts, h, w)."""
        batches = [
            attributor.attribute(batch, [self._class_index])
            for batch in self._engine.activations(self.photos.sample)
        ]
        maps = torch.cat([batch.maps for batch in batches]).cpu()
        local = torch.cat([batch.local[..., 0] for batch in batches]).cpu()
        importance = torch.cat([batch.importance[..., 0] for batch in batches]).cpu()
        order = importance.mean(0).argsort(descending=True, stable=True).tolist()
        ranked = [
            ConceptResult(
                name=concepts[index].name,
                coherence=concepts[index].coherence,
                importance=estimate(importance[:, index].numpy()),
                mean_attribution=float(local[:, index].mean()),
            )
            for index in order
        ]
        return ranked, maps[:, order]

    def _held_out(self, stored: StoredBundle, notes: list[str]) -> HeldOut | None:
        try:
            held_out = measure_held_out(
                stored, self.photos, self._engine, self._head, self._settings
            )
        except ExtractionError as error:
            notes.append(f"No Faith score. {error}")
            return None
        if held_out.photos < faith.MIN_PHOTOS:
            notes.append(f"Coherence, and so Faith, needs {faith.MIN_PHOTOS} held-out photos.")
        if held_out.fitted.fidelity == 0:
            notes.append(
                "Fidelity is 0: the rebuilt logit errs by more than the photos add to the logit."
            )
        return held_out

    def _play(self, bundle: Bundle, notes: list[str]) -> tuple[Bundle, float | None]:
        """The bundle with its embeddings, and the machine player's score in percent."""
        player, settings = self._given.player, self._settings
        try:
            bundle = player.with_embeddings(bundle)
            return bundle, 100 * player.score(bundle, settings.questions, settings.seed)
        except ExtractionError as error:
            notes.append(f"No machine player's score. {error}")
            return bundle, None

    def _next_label(self, method: str) -> str:
        """`ICE`, then `ICE (2)`."""
        self._bundles_by_method[method] += 1
        count = self._bundles_by_method[method]
        return method.upper() if count == 1 else f"{method.upper()} ({count})"

    def _similarity(self, stored: StoredBundle, attributor: Attributor) -> Similarity:
        """Of the stored CAVs before any is dropped or merged, else of the vectors that explain."""
        manifest, channels = stored.manifest, self._engine.cut.channels
        every_concept = [*manifest.concepts, *manifest.dropped]
        unmerged = [concept for concept in every_concept if len(concept.components) == 1]
        if unmerged and (cavs := stored.cavs(channels)) is not None:
            return _component_cosines("CAVs", unmerged, cavs)
        if isinstance(attributor, VisualTcav):
            return _cosines("CAVs", manifest.concepts, attributor.cavs.cpu().numpy())
        directions = stored.directions(channels)
        assert directions is not None  # the other explainers were opened on them
        kind = f"{stored.dictionary.upper()} directions"
        return _component_cosines(kind, manifest.concepts, directions)

    def _negatives(self, stored: StoredBundle) -> Negatives:
        """Those that were given, else the bundle's, else the other classes' photos."""
        given, engine = self._given, self._engine
        if given.negatives:
            folders = [given.negatives]
        elif carried := carried_negatives(stored, engine):
            return carried
        else:
            siblings = [path for path in subfolders(given.photos) if path != self.photos.folder]
            folders = engine.network.labels.folders_of_other_classes(self._class_index, siblings)
        if not folders:
            raise ExtractionError("Visual-TCAV needs unrelated photos; give --negatives.")
        return read_negatives(engine, folders, self._settings.seed, given.warn, self.photos.all)


def _component_cosines(kind: str, concepts: Sequence[Concept], rows: Vectors) -> Similarity:
    ordered = sorted(concepts, key=lambda concept: concept.components)
    return _cosines(kind, ordered, rows[components_of(ordered, len(rows))])


def _cosines(kind: str, concepts: Sequence[Concept], vectors: Vectors) -> Similarity:
    units = unit_rows(vectors).astype(np.float64)
    names = [concept.name for concept in concepts]
    return Similarity(kind, names, (units @ units.T).round(4).tolist())
