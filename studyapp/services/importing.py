"""Importing bundles and plain folders, loose or zipped."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from django.db import transaction
from django.utils import timezone
from PIL import UnidentifiedImageError
from safetensors import SafetensorError
from tqdm import tqdm

from extraction import bundle
from extraction.bundle import Bundle, BundleError
from studyapp import archives, plain_folders
from studyapp.errors import StudyError
from studyapp.game.material import PATCH_RANKS
from studyapp.models import Concept, ConceptSet, Embeddings, Patch
from studyapp.runtime.scratch import scratch_folder
from studyapp.services import library
from studyapp.tiles import render_tiles, store_tile

WORKERS = 4


@dataclass(frozen=True)
class Imported:
    concept_set: ConceptSet
    concepts: int
    is_new: bool

    def __str__(self) -> str:
        state = "imported" if self.is_new else "already here"
        return f"{self.concept_set}: {self.concepts} concepts, {state}"


@dataclass(frozen=True)
class _Source:
    folder: Path
    read: Callable[[], Bundle]
    has_sources: bool


@dataclass(frozen=True)
class _Prepared:
    digest: str
    manifest: bundle.Manifest
    has_sources: bool
    tiles: dict[str, dict[str, Any]]  # patch file -> its tiles and shape
    importances: dict[str, Any]
    embeddings: bytes | None


def import_concepts(
    paths: Sequence[Path],
    is_sample: bool = False,
    names: Mapping[Path, str] | None = None,
    make_current: bool = False,
) -> tuple[list[Imported], list[str]]:
    """Import all that is at or below `paths`, or nothing. Importing it again adds nothing.

    Also returns notes on what was skipped or replaced. `names` are what messages call uploaded
    files. With `make_current`, a set that a later import has replaced is used again.
    """
    notes: list[str] = []
    with scratch_folder() as scratch:

        def tidy(message: object) -> str:
            for number in range(len(paths)):
                message = str(message).replace(f"{scratch}/{number}/", "")
            return str(message)

        try:
            sources = []
            for number, path in enumerate(paths):
                name = (names or {}).get(path, path.name)
                sources += _sources(_as_folder(path, name, Path(scratch, str(number))), notes)
            with ThreadPoolExecutor(min(WORKERS, os.cpu_count() or 1)) as pool:
                results = pool.map(_prepare, sources)
                prepared = list(tqdm(results, "Importing", len(sources), leave=False, disable=None))
            _refuse_namesakes(sources, prepared)
        except (BundleError, StudyError) as error:
            raise StudyError(f"{tidy(error)} Nothing was imported.") from error
    # The slow part is done, so players of a live study wait only for these inserts.
    with transaction.atomic():
        imported = []
        for ready in prepared:
            imported.append(_store(ready, is_sample))
            notes += _settle_current(imported[-1], make_current)
    return imported, list(map(tidy, notes))


def _settle_current(imported: Imported, make_current: bool) -> list[str]:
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


def _refuse_namesakes(sources: Sequence[_Source], prepared: Sequence[_Prepared]) -> None:
    """One would replace the other, by no more than the order of their folders."""
    first: dict[object, tuple[Path, str]] = {}
    for source, one in zip(sources, prepared, strict=True):
        own = one.manifest
        key = own.method, own.model, own.layer, own.class_name
        folder, digest = first.setdefault(key, (source.folder, one.digest))
        if digest != one.digest:
            advice = "Import one." if one.has_sources else f"The layout is {plain_folders.LAYOUT}."
            raise StudyError(
                f"{folder} and {source.folder} both hold the method {own.method} for the class "
                f"{own.class_name}. {advice}"
            )


def _as_folder(path: Path, name: str, scratch: Path) -> Path:
    if not path.is_file():
        return Path(os.path.abspath(path))
    # Named after the zip, which may have been made from within a method's folder.
    folder = scratch / (Path(name).stem.lstrip(".")[:60] or "upload")
    archives.unpack(path, folder, name)
    return folder


def _sources(root: Path, notes: list[str]) -> list[_Source]:
    bundles = bundle.find(root, required=False)
    listing = plain_folders.list_images(root, set(bundles))
    if not bundles and not listing.classes:
        raise StudyError(f"{root} holds no bundle, and no images as {plain_folders.LAYOUT}.")
    for paths, reason in (
        (listing.other_files, "not JPEG, PNG or WebP"),
        (listing.stray_images, "not in a concept’s folder"),
    ):
        if paths:
            names = [str(path.relative_to(root)) for path in paths[:5]]
            more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
            notes.append(f"Skipped in {root}, as {reason}: {', '.join(names)}{more}.")
    return [_Source(folder, partial(bundle.load, folder), True) for folder in bundles] + [
        _Source(folder, partial(plain_folders.read_class, folder, concepts), False)
        for folder, concepts in listing.classes.items()
    ]


def _prepare(source: _Source) -> _Prepared:
    loaded = source.read()
    manifest = loaded.manifest
    digest = hashlib.sha256(msgspec.json.encode(manifest, order="sorted"))
    tiles, checksums = {}, {}
    for file in sorted({p.file for one in manifest.concepts for p in one.patches[:PATCH_RANKS]}):
        tiles[file] = _tiles_of(loaded.files[file], source.folder / file)
        checksum = hashlib.sha256(loaded.files[file]).hexdigest()
        checksums[tiles[file]["tile"]] = checksum
        digest.update(checksum.encode())
    weights = {
        one.name: {"mean": one.weight} for one in manifest.concepts if one.weight is not None
    }
    importances = msgspec.to_builtins(loaded.importances) or (
        {"weight": weights} if weights else {}
    )
    embeddings = _embeddings(loaded, checksums, source.folder)
    return _Prepared(
        digest.hexdigest(), manifest, source.has_sources, tiles, importances, embeddings
    )


def _tiles_of(content: bytes, path: Path) -> dict[str, Any]:
    try:
        whole, square, shape = render_tiles(content)
    except UnidentifiedImageError as error:
        raise BundleError(f"{path} is not a JPEG, PNG or WebP.") from error
    except Exception as error:  # decoders raise all kinds
        raise BundleError(f"{path} is not a usable image: {error}.") from error
    tile = store_tile(whole)
    return {"tile": tile, "square_tile": store_tile(square) if shape else tile, "shape": shape}


def _embeddings(loaded: Bundle, checksums: dict[str, str], folder: Path) -> bytes | None:
    if bundle.EMBEDDINGS not in loaded.files:
        return None
    try:
        stored = safetensors.numpy.load(loaded.files[bundle.EMBEDDINGS])
    except (SafetensorError, KeyError) as error:
        raise BundleError(f"{folder / bundle.EMBEDDINGS} cannot be read: {error}.") from error
    vectors = {tile: stored[one] for tile, one in checksums.items() if one in stored}
    shapes = {vector.shape for vector in vectors.values()}
    if len(shapes) > 1 or not all(v.ndim == 1 and np.isfinite(v).all() for v in vectors.values()):
        raise BundleError(f"{folder / bundle.EMBEDDINGS} must hold vectors of one length.")
    return safetensors.numpy.save(vectors)


def _store(prepared: _Prepared, is_sample: bool) -> Imported:
    manifest = prepared.manifest
    dropped = [
        {"name": one.name, "reason": one.reason, "merged_into": one.merged_into}
        for one in manifest.dropped
    ]
    concept_set, is_new = ConceptSet.objects.get_or_create(
        digest=prepared.digest,
        defaults={
            "imported_at": timezone.now(),
            "method": manifest.method,
            "model": manifest.model,
            "layer": manifest.layer,
            "class_name": manifest.class_name,
            "class_index": manifest.class_index,
            "is_sample": is_sample,
            "has_sources": prepared.has_sources,
            "provenance": {"run": manifest.run, "dropped": dropped},
        },
    )
    concept_set.importances |= prepared.importances
    concept_set.save()
    if prepared.embeddings:
        Embeddings.objects.update_or_create(
            {"vectors": prepared.embeddings}, concept_set=concept_set
        )
    if is_new:
        concepts = Concept.objects.bulk_create(
            Concept(concept_set=concept_set, name=one.name, coherence=one.coherence)
            for one in manifest.concepts
        )
        Patch.objects.bulk_create(
            Patch(
                concept=concept,
                rank=rank,
                source=patch.source,
                photo=manifest.photo_of(patch),
                box=patch.box,
                score=patch.score,
                **prepared.tiles[patch.file],
            )
            for concept, listed in zip(concepts, manifest.concepts, strict=True)
            for rank, patch in enumerate(listed.patches[:PATCH_RANKS])
        )
    return Imported(concept_set, len(manifest.concepts), is_new)
