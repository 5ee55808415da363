"""The slow part of an import, which needs no database: checking a bundle and making its tiles."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import UnidentifiedImageError
from safetensors import SafetensorError

from extraction.bundle import EMBEDDINGS, FIDELITY, Bundle, BundleError, Manifest
from extraction.shared.matching import PATCH_RANKS
from extraction.shared.measures import WEIGHT
from studyapp.importers.sources import Source
from studyapp.tiles import render_tiles, store_tile

Importances = dict[str, dict[str, dict[str, float]]]  # measure, concept, then mean, low and high


class PatchTiles(NamedTuple):
    tile: str
    square_tile: str
    shape: float


@dataclass(frozen=True)
class PreparedBundle:
    source: Source
    digest: str  # of its manifest and patches, which `evaluate` does not change
    manifest: Manifest
    tiles: dict[str, PatchTiles]  # by patch file
    importances: Importances
    fidelity: dict[str, object]  # empty until `evaluate` has run
    embeddings: bytes | None  # by tile, as safetensors


def prepare(source: Source) -> PreparedBundle:
    bundle = source.read()
    manifest = bundle.manifest
    digest = hashlib.sha256(msgspec.json.encode(manifest, order="sorted"))
    files = {patch.file for concept in manifest.concepts for patch in concept.patches[:PATCH_RANKS]}
    tiles, checksum_of_tile = {}, {}
    for file in sorted(files):
        tiles[file] = _store_tiles(bundle.files[file], source.folder / file)
        checksum = hashlib.sha256(bundle.files[file]).hexdigest()
        checksum_of_tile[tiles[file].tile] = checksum
        digest.update(checksum.encode())
    embeddings = _embeddings(bundle, checksum_of_tile, source.folder)
    fidelity = msgspec.to_builtins(bundle.fidelity) if FIDELITY in bundle.files else {}
    return PreparedBundle(
        source, digest.hexdigest(), manifest, tiles, _importances(bundle), fidelity, embeddings
    )


def _store_tiles(content: bytes, path: Path) -> PatchTiles:
    try:
        rendered = render_tiles(content)
    except UnidentifiedImageError as error:
        raise BundleError(f"{path} is not a JPEG, PNG or WebP.") from error
    except Exception as error:  # decoders raise all kinds
        raise BundleError(f"{path} is not a usable image: {error}.") from error
    tile = store_tile(rendered.whole)
    square_tile = tile if rendered.square == rendered.whole else store_tile(rendered.square)
    return PatchTiles(tile, square_tile, rendered.shape)


def _importances(bundle: Bundle) -> Importances:
    """What `evaluate` found, or else the weights that the method itself gave."""
    if bundle.importances:
        evaluated: Importances = msgspec.to_builtins(bundle.importances)
        return evaluated
    weights = {
        concept.name: {"mean": concept.weight}
        for concept in bundle.concepts
        if concept.weight is not None
    }
    return {WEIGHT: weights} if weights else {}


def _embeddings(bundle: Bundle, checksum_of_tile: dict[str, str], folder: Path) -> bytes | None:
    if EMBEDDINGS not in bundle.files:
        return None
    by_checksum = read_vectors(bundle.files[EMBEDDINGS], str(folder / EMBEDDINGS))
    vectors = {
        tile: by_checksum[checksum]
        for tile, checksum in checksum_of_tile.items()
        if checksum in by_checksum
    }
    return safetensors.numpy.save(vectors)


def read_vectors(content: bytes, name: str) -> dict[str, NDArray[np.float32]]:
    try:
        vectors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError) as error:
        raise BundleError(f"{name} cannot be read: {error}.") from error
    shapes = {vector.shape for vector in vectors.values()}
    are_vectors = all(vector.ndim == 1 and np.isfinite(vector).all() for vector in vectors.values())
    if len(shapes) > 1 or not are_vectors:
        raise BundleError(f"{name} must hold vectors of one length.")
    return vectors
