"""Measuring the bundles of one class on the same photos."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from extraction.bundle import Bundle, Concept
from extraction.data.listing import source_name
from extraction.dictionaries.cosines import coherence
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head
from extraction.inference.workers import batched
from extraction.metrics import players
from extraction.metrics.questions import draw_questions
from extraction.metrics.results import BundleResult, ClassResult, ConceptResult
from extraction.pipeline.evaluate.fidelity import FidelityMeasures
from extraction.pipeline.evaluate.inputs import EvaluationInput
from extraction.pipeline.evaluate.photos import ClassPhotos
from extraction.pipeline.evaluate.similarity import similarity_of
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.network import class_index_of
from extraction.shared.file_names import printable
from extraction.shared.matching import PATCH_RANKS
from extraction.shared.method_names import spelled

NEEDS_LOGITS = "Importance, deletion and Faith are not measured."
COHERENCE_SIDE = 128  # at which patches pass through the network, as ABC's do


class ClassEvaluation:
    def __init__(
        self,
        given: EvaluationInput,
        engine: Engine,
        head: Head | None,
        bundles: Sequence[StoredBundle],
        are_plain: bool,
    ) -> None:
        """Plain folders, if there is nothing else, may be of a class that the network lacks."""
        self._given = given
        self._engine = engine
        self.is_signed = engine.cut.is_signed
        self._class_name = bundles[0].manifest.class_name
        self._bundles_by_method: Counter[str] = Counter()
        self._fidelity: FidelityMeasures | None = None
        self._why_no_fidelity = ""
        labels = engine.network.labels
        is_unknown = are_plain and not labels.is_a_class(self._class_name)
        self._class_index = None if is_unknown else class_index_of(bundles[0], labels)
        if head is None:
            self._why_no_fidelity = f"{engine.network.name} is an encoder, and gives no logits."
        elif self._class_index is None:
            self._why_no_fidelity = f"{self._class_name!r} is no class of {engine.network.name}."
        elif given.photos is None:
            self._why_no_fidelity = "They need --photos."
        else:
            manifests = [stored.manifest for stored in bundles]
            photos = ClassPhotos(
                given.photos, manifests, self._class_index, engine, given.settings, given.warn
            )
            self._fidelity = FidelityMeasures(given, engine, head, photos)

    def may_update(self, stored: StoredBundle) -> bool:
        return not self._fidelity or self._fidelity.photos.are_trusted_for(stored.manifest)

    def measure(self, stored: StoredBundle, folder: Path) -> tuple[BundleResult, Bundle]:
        """The result, and the bundle with the machine player's embeddings."""
        result = BundleResult(
            bundle=printable(folder),
            method=stored.manifest.method,
            label=self._next_label(stored.manifest.method),
            concepts=[
                ConceptResult(concept.name, self._coherence(stored, concept))
                for concept in stored.bundle.concepts
            ],
            notes=self._notes(stored),
        )
        attributor = self._fidelity.attributor_of(stored) if self._fidelity else None
        result, embedded = self._with_players(result, stored.bundle)
        if self._fidelity and attributor:
            result = self._fidelity.added_to(result, stored, attributor)
        result = replace(
            result,
            similarity=similarity_of(stored, self._engine.cut.channels, attributor),
            weighted_player_percent=players.weighted_percent(result.concepts),
            unimportant_percent=players.unimportant_percent(result.concepts),
        )
        return result, embedded

    def result(self, bundles: list[BundleResult]) -> ClassResult:
        photos = self._fidelity.photos if self._fidelity else None
        return ClassResult(
            class_name=self._class_name,
            class_index=self._class_index,
            model=self._engine.network.name,
            layer=self._engine.cut.layer.name,
            network=self._engine.fingerprint,
            photos=[source_name(photo.path, photos.folder) for photo in photos.sample]
            if photos
            else [],
            unseen_photos=photos.unseen_count if photos else 0,
            bundles=bundles,
        )

    def _notes(self, stored: StoredBundle) -> list[str]:
        if self._fidelity is None:
            return [f"{NEEDS_LOGITS} {self._why_no_fidelity}"]
        notes = []
        if self._fidelity.photos.label_doubt:
            notes.append(self._fidelity.photos.label_doubt)
        if not self.may_update(stored):
            notes.append("So the bundle is left as it was, without these importances.")
        return notes

    def _coherence(self, stored: StoredBundle, concept: Concept) -> float | None:
        """The bundle's own, or else that of its patches, each stretched to a square."""
        if concept.coherence is not None or len(concept.patches) < 2:
            return concept.coherence
        engine = self._engine
        side = engine.nearest_side(COHERENCE_SIDE)
        batches = batched(stored.examples(concept, PATCH_RANKS), engine.trunk.batch_size)
        vectors = engine.workers.map(
            lambda batch: engine.pooled(
                engine.normalise(np.stack([patch.view(side) for patch in batch]))
            ),
            batches,
        )
        return coherence(np.concatenate(list(vectors)))

    def _with_players(self, result: BundleResult, bundle: Bundle) -> tuple[BundleResult, Bundle]:
        """With the players' scores, and the machine player's embeddings in the bundle."""
        player, settings = self._given.player, self._given.settings
        try:
            bundle = player.with_embeddings(bundle)
            rng = np.random.default_rng(settings.seed)
            questions = draw_questions(bundle.manifest, settings.questions, rng)
        except ExtractionError as error:
            notes = [*result.notes, f"No machine player's score. {error}"]
            return replace(result, notes=notes), bundle
        machine = players.play(questions, player.vectors(bundle))
        colours = players.play(questions, players.colour_vectors(bundle))
        scored = replace(
            result,
            concepts=[
                replace(concept, machine_player_percent=machine.by_concept.get(place))
                for place, concept in enumerate(result.concepts)
            ],
            machine_player_percent=machine.percent,
            colour_player_percent=colours.percent,
        )
        return scored, bundle

    def _next_label(self, method: str) -> str:
        """`ICE`, then `ICE (2)`."""
        self._bundles_by_method[method] += 1
        count, title = self._bundles_by_method[method], spelled(method)
        return title if count == 1 else f"{title} ({count})"
