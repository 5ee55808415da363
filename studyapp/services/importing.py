"""Importing bundles and plain folders, loose or zipped, into the library."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from tqdm import tqdm

from extraction.bundle import BundleError, Manifest
from extraction.plain_folders import LAYOUT
from extraction.shared.matching import PATCH_RANKS
from studyapp.errors import StudyError
from studyapp.importers.preparing import PreparedBundle, prepare
from studyapp.importers.sources import Source, as_folder, find_sources
from studyapp.models import Concept, ConceptSet, Embeddings, Patch
from studyapp.runtime.scratch import scratch_folder
from studyapp.services import library

WORKERS = 4


@dataclass(frozen=True)
class ImportedSet:
    concept_set: ConceptSet
    concepts: int
    is_new: bool

    def __str__(self) -> str:
        state = "imported" if self.is_new else "already here"
        return f"{self.concept_set}: {self.concepts} concepts, {state}"


def import_concepts(
    paths: Sequence[Path],
    is_sample: bool = False,
    names: Mapping[Path, str] | None = None,
    make_current: bool = False,
) -> tuple[list[ImportedSet], list[str]]:
    """Import all that is at or below `paths`, or nothing. Importing it again adds nothing.

    Also returns notes on what was skipped or replaced. `names` are what messages call uploaded
    files. With `make_current`, a set that a later import has replaced is used again.
    """
    with scratch_folder() as scratch:
        try:
            sources, notes = _find_all(paths, names or {}, scratch)
            prepared = _prepare_all(sources)
        except (BundleError, StudyError) as error:
            raise StudyError(f"{_without(scratch, str(error))} Nothing was imported.") from error
    notes = [_without(scratch, note) for note in notes]
    # The slow part is done, so players of a live study wait only for these inserts.
    with transaction.atomic():
        imported = []
        for bundle in prepared:
            imported.append(_store(bundle, is_sample))
            notes += _settle_current(imported[-1], make_current)
    return imported, notes


def _find_all(
    paths: Sequence[Path], names: Mapping[Path, str], scratch: Path
) -> tuple[list[Source], list[str]]:
    all_sources, all_notes = [], []
    for number, path in enumerate(paths):
        folder = as_folder(path, names.get(path, path.name), scratch / str(number))
        sources, notes = find_sources(folder)
        all_sources += sources
        all_notes += notes
    return all_sources, all_notes


def _without(scratch: Path, message: str) -> str:
    """Users know their zip's paths, and not where it was unpacked."""
    return re.sub(rf"{re.escape(str(scratch))}[/\\]\d+[/\\]", "", message)


def _prepare_all(sources: Sequence[Source]) -> list[PreparedBundle]:
    with ThreadPoolExecutor(min(WORKERS, os.cpu_count() or 1)) as pool:
        results = pool.map(prepare, sources)
        prepared = list(tqdm(results, "Importing", len(sources), leave=False, disable=None))
    _refuse_namesakes(prepared)
    return prepared


def _refuse_namesakes(prepared: Sequence[PreparedBundle]) -> None:
    """One would replace the other, by no more than the order of their folders."""
    first_of: dict[tuple[str, ...], PreparedBundle] = {}
    for bundle in prepared:
        manifest = bundle.manifest
        place = library.place_of(
            manifest.method, manifest.model, manifest.layer, manifest.class_name
        )
        first = first_of.setdefault(place, bundle)
        if first.digest != bundle.digest:
            advice = "Import one, or extract each with a --name of its own."
            if not bundle.source.has_sources:
                advice = f"The layout is {LAYOUT}."
            raise StudyError(
                f"{first.source.folder} and {bundle.source.folder} both hold the method "
                f"{manifest.method} for the class {manifest.class_name}. {advice}"
            )


def _store(bundle: PreparedBundle, is_sample: bool) -> ImportedSet:
    manifest = bundle.manifest
    concept_set, is_new = ConceptSet.objects.get_or_create(
        digest=bundle.digest,
        defaults={
            "imported_at": timezone.now(),
            "method": manifest.method,
            "model": manifest.model,
            "layer": manifest.layer,
            "class_name": manifest.class_name,
            "class_index": manifest.class_index,
            "is_sample": is_sample,
            "has_sources": bundle.source.has_sources,
            "provenance": {},
        },
    )
    concept_set.provenance = _provenance(manifest)  # an earlier release kept less of it
    concept_set.importances |= bundle.importances
    concept_set.fidelity = bundle.fidelity or concept_set.fidelity
    concept_set.save(update_fields=["provenance", "importances", "fidelity"])
    if bundle.embeddings:
        Embeddings.objects.update_or_create({"vectors": bundle.embeddings}, concept_set=concept_set)
    if is_new:
        _store_concepts(bundle, concept_set)
    return ImportedSet(concept_set, len(manifest.concepts), is_new)


def _provenance(manifest: Manifest) -> dict[str, object]:
    dropped = [
        {"name": concept.name, "reason": concept.reason, "merged_into": concept.merged_into}
        for concept in manifest.dropped
    ]
    stated = {
        "algorithm": manifest.algorithm,
        "explainer": manifest.explainer,
        "photos": len(manifest.photos) if manifest.run else None,
    }
    return {"run": manifest.run, "dropped": dropped} | {
        key: value for key, value in stated.items() if value
    }


def _store_concepts(bundle: PreparedBundle, concept_set: ConceptSet) -> None:
    manifest = bundle.manifest
    stored = Concept.objects.bulk_create(
        Concept(concept_set=concept_set, name=concept.name, coherence=concept.coherence)
        for concept in manifest.concepts
    )
    Patch.objects.bulk_create(
        Patch(
            concept=stored_concept,
            rank=rank,
            source=patch.source,
            photo=manifest.photo_of(patch),
            box=patch.box,
            score=patch.score,
            **bundle.tiles[patch.file]._asdict(),
        )
        for stored_concept, concept in zip(stored, manifest.concepts, strict=True)
        for rank, patch in enumerate(concept.patches[:PATCH_RANKS])
    )


def _settle_current(imported: ImportedSet, make_current: bool) -> list[str]:
    """A new set replaces its namesake. One that was here before stays as it was."""
    concept_set = imported.concept_set
    replaced = library.current_namesake(concept_set, among_others=imported.is_new)
    if replaced is None or replaced == concept_set:
        return []
    if imported.is_new:
        return library.notes_on_replacing(replaced, concept_set)
    if make_current:
        return library.make_current(concept_set)
    return [
        f"{concept_set} was replaced by a later import, which new studies still use. To go back, "
        "press “Use for new studies” on its page, or import it with --make-current."
    ]
