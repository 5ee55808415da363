"""The measures that need a class's logit: importance, deletion, overlap and Faith."""

from dataclasses import dataclass

import torch
from msgspec.structs import replace
from torch import Tensor

from extraction.attribution.interface import Attributor
from extraction.attribution.visual_tcav import Negatives, read_negatives
from extraction.data.listing import subfolders
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.metrics import faith
from extraction.metrics.deletion import MIN_PHOTOS, c_deletion
from extraction.metrics.overlap import overlap_of
from extraction.metrics.results import BundleResult, Contrast, Deletion, HeldOut, estimate
from extraction.pipeline.evaluate.held_out import measure_held_out
from extraction.pipeline.evaluate.inputs import EvaluationInput
from extraction.pipeline.evaluate.photos import ClassPhotos
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.explainer import carried_negatives, open_attributor


@dataclass(frozen=True)
class FidelityMeasures:
    given: EvaluationInput
    engine: Engine
    head: Head
    photos: ClassPhotos

    def attributor_of(self, stored: StoredBundle) -> Attributor:
        return open_attributor(
            stored,
            self.engine,
            self.head,
            visual_tcav=self.given.settings.visual_tcav,
            find_negatives=lambda: self._negatives(stored),
            seed=self.given.settings.seed,
        )

    def added_to(
        self, result: BundleResult, stored: StoredBundle, attributor: Attributor
    ) -> BundleResult:
        """The result with these measures, and its concepts by falling importance."""
        batches = [
            attributor.attribute(batch, [self.photos.class_index])
            for batch in self.engine.activations(self.photos.sample)
        ]
        local = torch.cat([batch.local[..., 0] for batch in batches]).cpu()
        importance = torch.cat([batch.importance[..., 0] for batch in batches]).cpu()
        order = importance.mean(0).argsort(descending=True, stable=True).tolist()
        concepts = [
            replace(
                result.concepts[index],
                importance=estimate(importance[:, index].numpy()),
                mean_attribution=float(local[:, index].mean()),
            )
            for index in order
        ]
        maps = torch.cat([batch.maps for batch in batches]).cpu()[:, order]
        contrasts = [batch.contrast for batch in batches if batch.contrast is not None]
        notes = list(result.notes)
        return replace(
            result,
            measure=attributor.measure,
            concepts=concepts,
            deletion=self._deletion(maps, one_at_a_time=True),
            overlap=overlap_of(maps),
            contrast=self._contrast(torch.cat(contrasts).cpu()[:, order]) if contrasts else None,
            held_out=self._held_out(stored, notes),
            notes=notes,
        )

    def _deletion(self, maps: Tensor, one_at_a_time: bool) -> Deletion:
        photos, seed = self.photos.sample[: len(maps)], self.given.settings.seed
        return c_deletion(
            self.engine, self.head, photos, maps, self.photos.class_index, seed, one_at_a_time
        )

    def _contrast(self, maps: Tensor) -> Contrast:
        """Deletion on half the photos, since it comes on top of Visual-TCAV's own."""
        half = maps[: max(len(maps) // 2, MIN_PHOTOS)]
        return Contrast(self._deletion(half, one_at_a_time=False), overlap_of(maps))

    def _held_out(self, stored: StoredBundle, notes: list[str]) -> HeldOut | None:
        try:
            held_out = measure_held_out(
                stored, self.photos, self.engine, self.head, self.given.settings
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

    def _negatives(self, stored: StoredBundle) -> Negatives:
        """Those that were given, else the bundle's, else the other classes' photos."""
        given, engine = self.given, self.engine
        if given.negatives:
            folders = [given.negatives]
        elif carried := carried_negatives(stored, engine):
            return carried
        else:
            own, labels = self.photos.folder, engine.network.labels
            folders = labels.folders_of_other_classes(
                own, self.photos.class_index, subfolders(own.parent)
            )
        if not folders:
            raise ExtractionError("Visual-TCAV needs unrelated photos; give --negatives.")
        return read_negatives(engine, folders, given.settings.seed, given.warn, self.photos.all)
