"""study.zip: what it holds, and reading one that anyone may have made."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from extraction.bundle import BundleError, Fidelity, Index, Name, Slug
from extraction.shared.file_names import is_litter
from extraction.shared.matching import PATCH_RANKS
from studyapp.design.conditions import Origin
from studyapp.design.design_file import Design, read_design
from studyapp.errors import StudyError
from studyapp.importers.preparing import read_vectors
from studyapp.tasks.interface import Vectors
from studyapp.tiles import is_tile

FORMAT = 1
INDEX = "package.json"
DESIGN = "design.toml"
FROZEN = "design.json"
MATERIAL = "bundles.json"
EMBEDDINGS = "embeddings.safetensors"
MAX_FILE_BYTES = 256 * 2**20
MAX_JSON_BYTES = 64 * 2**20
MAX_TILE_BYTES = 2**18

TileName = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]


class PackageIndex(Struct):
    format: int
    files: dict[str, str] = {}  # the SHA-256 of each but the tiles, whose names are theirs


class PackedPatch(Struct):
    tile: TileName
    rank: Annotated[int, Meta(ge=0, lt=PATCH_RANKS)]
    shape: Annotated[float, Meta(ge=-6, le=6)]
    photo: Name  # equal for patches of one photo, and tells nothing else


class PackedConcept(Struct):
    name: Name
    patches: list[PackedPatch]


class Provenance(Struct, omit_defaults=True):
    digest: Name  # of the whole bundle, in the library that it came from
    run: dict[str, Any]
    dropped: list[dict[str, str | None]]
    algorithm: Slug | None = None
    explainer: Slug | None = None
    photos: Index | None = None


class Importance(Struct, omit_defaults=True):
    mean: Annotated[float, Meta(ge=-1e100, le=1e100)]
    low: float | None = None
    high: float | None = None


class PackedBundle(Struct):
    """With only the concepts and patches that the study shows."""

    method: Slug
    model: Name
    layer: Name
    class_name: Name
    class_index: Index | None
    is_sample: bool
    has_sources: bool
    provenance: Provenance
    importances: dict[Name, dict[Name, Importance]]
    fidelity: Fidelity
    concepts: list[PackedConcept]

    @property
    def origin(self) -> Origin:
        return Origin(self.method, self.model, self.layer)

    def __str__(self) -> str:
        return "/".join([*self.origin, self.class_name])


class PackedMaterial(Struct):
    bundles: list[PackedBundle]
    removals: list[str]


class FrozenGroup(Struct):
    concept: str
    tiles: list[str]


class FrozenQuestion(Struct):
    method: str
    slot: int
    model: Name
    layer: Name
    class_name: Name
    example: str
    groups: list[FrozenGroup]


class FrozenPart(Struct):
    """What an import takes from design.json, of any schema."""

    slug: Annotated[str, Meta(pattern=r"^[\w-]{1,60}\Z")]
    is_rehearsal: bool
    pool_size: Index
    patch_ranks: dict[str, Index]
    left_out: list[str]
    questions: list[FrozenQuestion]


@dataclass(frozen=True)
class Package:
    design: Design
    frozen: FrozenPart
    frozen_hash: str
    material: PackedMaterial
    embeddings: Vectors
    tiles: list[Path]


def tile_entry(name: str) -> str:
    return f"tiles/{name}.jpg"


def read_package(unpacked: Path) -> Package:
    """Its errors complete "study.zip is refused: "."""
    root = _root_in(unpacked)
    index = _decode(root, INDEX, PackageIndex)
    if index.format != FORMAT:
        raise StudyError(f"it has format {index.format}, and this release reads format {FORMAT}")
    present = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
    for name in dict.fromkeys([DESIGN, FROZEN, MATERIAL, EMBEDDINGS, *index.files]):
        if name not in present:
            raise StudyError(f"{name[:200]!r} is missing")
        with (root / name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != index.files.get(name):
                raise StudyError(f"{name} has changed since the package was made")
    material = _decode(root, MATERIAL, PackedMaterial)
    try:
        embeddings = read_vectors(_read(root, EMBEDDINGS, MAX_FILE_BYTES), EMBEDDINGS)
    except BundleError as error:
        raise StudyError(str(error)) from error
    return Package(
        design=read_design(root / DESIGN, DESIGN),
        frozen=_decode(root, FROZEN, FrozenPart),
        frozen_hash=index.files[FROZEN],
        material=material,
        embeddings=embeddings,
        tiles=_checked_tiles(root, material),
    )


def _root_in(unpacked: Path) -> Path:
    """Whoever unpacks a package and zips it again gets a folder round it."""
    folders = [unpacked, *(path for path in unpacked.iterdir() if not is_litter(path.name))]
    roots = [folder for folder in folders if (folder / INDEX).is_file()]
    if len(roots) != 1:
        raise StudyError(f"it is not the study.zip of an export, which holds one {INDEX}")
    return roots[0]


def _read(root: Path, name: str, most_bytes: int) -> bytes:
    path = root / name
    if not path.is_file():
        raise StudyError(f"{name} is missing")
    if path.stat().st_size > most_bytes:
        raise StudyError(f"{name} exceeds the limit of {most_bytes >> 10} kB")
    return path.read_bytes()


def _decode[T](root: Path, name: str, kind: type[T]) -> T:
    content = _read(root, name, MAX_JSON_BYTES)
    if rb"\u0000" in content.replace(b"\\\\", b""):  # which PostgreSQL cannot store
        raise StudyError(f"{name} holds a null character")
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StudyError(f"{name}: {error}") from error


def _checked_tiles(root: Path, material: PackedMaterial) -> list[Path]:
    concepts = [concept for bundle in material.bundles for concept in bundle.concepts]
    names = sorted({patch.tile for concept in concepts for patch in concept.patches})
    for name in names:
        if not is_tile(_read(root, tile_entry(name), MAX_TILE_BYTES), name):
            raise StudyError(f"{tile_entry(name)} is damaged, or not the image of that name")
    return [root / tile_entry(name) for name in names]
