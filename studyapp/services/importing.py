"""Importing bundles and plain folders, loose or zipped, into the library."""

import json
import os
import re
import secrets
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
from studyapp.services.database import insert_rows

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
    added, replacements = _add_new_sets(prepared, is_sample)
    notes += replacements
    imported = []
    for bundle in prepared:
        concept_set = ConceptSet.objects.get(digest=bundle.digest)
        is_new = added.pop(bundle.digest, None) == concept_set
        if not is_new:
            _store_evaluation(bundle, concept_set)
            notes += _settle_current(concept_set, make_current)
        imported.append(ImportedSet(concept_set, len(bundle.manifest.concepts), is_new))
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


def _add_new_sets(
    prepared: Sequence[PreparedBundle], is_sample: bool
) -> tuple[dict[str, ConceptSet], list[str]]:
    """Returns them by digest, with notes on the sets that they replace.

    Players must not wait for more than one, so each is stored apart, as an excerpt that nobody
    sees. Then all join the library at once.
    """
    digests = ConceptSet.library.values_list("digest", flat=True)
    known, added, notes = set(digests.all()), {}, []
    try:
        for bundle in prepared:
            if bundle.digest in known:
                continue
            known.add(bundle.digest)
            added[bundle.digest] = concept_set = _store_as_excerpt(bundle, is_sample)
            if replaced := library.current_namesake(concept_set):
                notes += library.notes_on_replacing(replaced, concept_set)
        with transaction.atomic():
            for digest in added.keys() - digests.all():  # another import may have been quicker
                ConceptSet.objects.filter(pk=added[digest].pk).update(
                    digest=digest, is_excerpt=False
                )
    finally:
        library.delete_unused_excerpts([concept_set.pk for concept_set in added.values()])
    return added, notes


@transaction.atomic
def _store_as_excerpt(bundle: PreparedBundle, is_sample: bool) -> ConceptSet:
    manifest = bundle.manifest
    concept_set = ConceptSet.objects.create(
        digest=secrets.token_hex(32),
        is_excerpt=True,
        imported_at=timezone.now(),
        method=manifest.method,
        model=manifest.model,
        layer=manifest.layer,
        class_name=manifest.class_name,
        class_index=manifest.class_index,
        is_sample=is_sample,
        has_sources=bundle.source.has_sources,
        provenance={},
    )
    _store_evaluation(bundle, concept_set)
    _store_concepts(bundle, concept_set)
    return concept_set


@transaction.atomic
def _store_evaluation(bundle: PreparedBundle, concept_set: ConceptSet) -> None:
    concept_set.provenance = _provenance(bundle.manifest)  # an earlier release kept less of it
    concept_set.importances |= bundle.importances
    concept_set.fidelity = bundle.fidelity or concept_set.fidelity
    concept_set.save(update_fields=["provenance", "importances", "fidelity"])
    if bundle.embeddings:
        Embeddings.objects.update_or_create({"vectors": bundle.embeddings}, concept_set=concept_set)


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
    patches = [
        {
            "concept_id": stored_concept.pk,
            "rank": rank,
            "source": patch.source,
            "photo": manifest.photo_of(patch),
            "box": json.dumps(patch.box),
            "score": patch.score,
            **bundle.tiles[patch.file]._asdict(),
        }
        for stored_concept, concept in zip(stored, manifest.concepts, strict=True)
        for rank, patch in enumerate(concept.patches[:PATCH_RANKS])
    ]
    insert_rows(Patch, patches)


def _settle_current(concept_set: ConceptSet, make_current: bool) -> list[str]:
    """A set that was here before stays as it was."""
    if library.current_namesake(concept_set) == concept_set:
        return []
    if make_current:
        return library.make_current(concept_set)
    return [
        f"{concept_set} was replaced by a later import, which new studies still use. To go back, "
        "press “Use for new studies” on its page, or import it with --make-current."
    ]
