"""The exchange format between extraction and the study app. Imports nothing heavy."""

import glob
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

FORMAT = 1
MANIFEST = "manifest.json"
ARRAYS = "arrays.safetensors"
IMPORTANCES = "importances.json"
EMBEDDINGS = "embeddings.safetensors"
FIDELITY = "fidelity.json"
OPTIONAL_FILES = (ARRAYS, IMPORTANCES, EMBEDDINGS, FIDELITY)
FOLDERS = ("patches", "prototypes", "negatives")
MAX_MANIFEST_BYTES = 32 * 2**20
MAX_BUNDLE_BYTES = 2**30
UNSTATED = "unstated"  # the model and layer of concepts from plain folders
SLUG_PATTERN = r"^[a-z][a-z0-9-]{0,39}\Z"

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+\Z")]
Slug = Annotated[str, Meta(pattern=SLUG_PATTERN)]
FileName = Annotated[str, Meta(min_length=1, max_length=1000, pattern=r"^[^\x00]+\Z")]
Index = Annotated[int, Meta(ge=0, lt=2**31)]
Box = tuple[Index, Index, Index, Index]


class BundleError(Exception):
    """A bundle that cannot be read or written. The message names the cause."""


class Patch(Struct, frozen=True):
    file: FileName
    source: FileName
    box: Box  # left, top, right, bottom, in the upright source photo's pixels
    score: float


class Concept(Struct, frozen=True, omit_defaults=True):
    name: Name
    patches: Annotated[list[Patch], Meta(min_length=1, max_length=5000)]  # best first
    coherence: float | None = None
    components: list[Index] = []  # its rows of `directions`
    weight: float | None = None  # the class logit's derivative along its direction
    prototypes: list[FileName] = []  # its best photos, with their heat maps


class DroppedConcept(Concept, frozen=True, kw_only=True):
    reason: Literal["incoherent", "merged"]
    merged_into: Name | None = None


class Estimate(Struct, frozen=True):
    """A mean over photos, and its 95% interval."""

    mean: float
    low: float
    high: float


Importances = dict[Name, dict[Name, Estimate]]  # measure, then concept


class Fidelity(Struct, frozen=True):
    """How well the concepts stand for the network. Each is None where it is undefined."""

    fidelity: float | None = None  # of the rebuilt logit, on held-out photos; from 0 to 1
    faith: float | None = None  # from 0 to 1
    deletion_advantage: Estimate | None = None  # over a random order, in logits


class Manifest(Struct, frozen=True, kw_only=True):
    format: int
    method: Slug  # what its concepts are called in reports and studies; it decides no result
    # Left out where they are not given, so that a manifest without them encodes as it was written.
    algorithm: Slug | UnsetType = UNSET  # the `Method` that made it
    dictionary: Slug | UnsetType = UNSET  # how activations are encoded with its directions
    explainer: Slug | UnsetType = UNSET  # a key of `MEASURES`
    model: Name
    layer: Name
    class_name: Name
    class_index: Index | None = None
    run: dict[str, Any] = {}  # everything that decides the result, but for the photos
    diagnostics: dict[str, Any] = {}
    concepts: Annotated[list[Concept], Meta(min_length=1, max_length=1000)]
    dropped: list[DroppedConcept] = []
    negatives: list[FileName] = []  # a sample, so that explanations need only the bundle
    photos: dict[FileName, Name] = {}  # source -> SHA-256 of the file

    def __post_init__(self) -> None:
        name, count = Counter(concept.name for concept in self.concepts).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} concepts are named {name!r}")

    def photo_of(self, patch: Patch) -> str:
        """Equal for patches of one photo, and of identical files where checksums are given."""
        return self.photos.get(patch.source, patch.source)

    def image_files(self) -> list[str]:
        files = set(self.negatives)
        for concept in [*self.concepts, *self.dropped]:
            files.update(patch.file for patch in concept.patches)
            files.update(concept.prototypes)
        return sorted(files)


@dataclass(frozen=True)
class Bundle:
    """One method's concepts for one class and model, with the bytes of their files."""

    manifest: Manifest
    files: Mapping[str, bytes] = field(repr=False)

    @property
    def concepts(self) -> list[Concept]:
        return self.manifest.concepts

    @property
    def importances(self) -> Importances:
        """What `evaluate` found; empty until it has run."""
        return _decode(self.files, IMPORTANCES, Importances)

    @property
    def fidelity(self) -> Fidelity:
        """What `evaluate` found; all None until it has run."""
        return _decode(self.files, FIDELITY, Fidelity)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the bundle whole, or not at all if `load` would refuse it.

        A bundle already in `folder` is replaced.
        """
        target = Path(folder).resolve()
        if target.exists() and not _is_replaceable(target):
            raise BundleError(f"{folder} exists and is not a bundle; choose another folder.")
        staging, previous = _hidden_sibling(target), _hidden_sibling(target)
        try:
            for leftover in target.parent.glob(glob.escape(_hidden_prefix(target)) + "*"):
                shutil.rmtree(leftover, ignore_errors=True)
            self._write(staging)
            _read(staging)
            # Moved aside first, so that nobody finds it half deleted under its own name.
            with suppress(FileNotFoundError):
                target.rename(previous)
            staging.rename(target)
        except OSError as error:
            raise BundleError(f"Cannot write the bundle {folder}: {error.strerror}.") from error
        except BundleError as error:
            raise BundleError(f"Cannot write the bundle {folder}: {error}.") from error
        finally:
            if previous.exists() and not target.exists():
                previous.rename(target)
            shutil.rmtree(staging, ignore_errors=True)
            shutil.rmtree(previous, ignore_errors=True)

    def _write(self, root: Path) -> None:
        try:
            manifest = msgspec.json.format(msgspec.json.encode(self.manifest), indent=1)
        except (TypeError, ValueError, RecursionError) as error:
            raise BundleError(f"{MANIFEST}: {error}") from error
        for name, content in {**self.files, MANIFEST: manifest}.items():
            path = _inside(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def load(folder: str | os.PathLike[str]) -> Bundle:
    """Read and check the bundle in `folder`."""
    try:
        return _read(Path(folder).resolve())
    except (BundleError, OSError) as error:
        raise BundleError(f"{folder} is not a usable bundle: {error}.") from error


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file, or on an error leave it as it was."""
    partial = path.with_name(f".{secrets.token_hex(8)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def find(path: str | os.PathLike[str], required: bool = True) -> list[Path]:
    """The bundle folders at or below `path`. Hidden folders hold unfinished writes."""
    if not os.path.isdir(path):
        raise BundleError(f"{path} is not a folder.")
    folders = []
    for folder, subfolders, files in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        if MANIFEST in files:
            folders.append(Path(folder))
            subfolders.clear()
    if required and not folders:
        raise BundleError(f"No bundle in {path}: no folder there holds a {MANIFEST}.")
    return sorted(folders)


class _Version(Struct):
    format: int


def _read(root: Path) -> Bundle:
    manifest = _read_manifest(root)
    names = manifest.image_files() + [name for name in OPTIONAL_FILES if (root / name).exists()]
    paths = {name: _existing_file(root, name) for name in names}
    if sum(path.stat().st_size for path in paths.values()) > MAX_BUNDLE_BYTES:
        raise BundleError(f"its files exceed the limit of {MAX_BUNDLE_BYTES >> 20} MB")
    files = {name: path.read_bytes() for name, path in paths.items()}
    # A broken file is refused here, not at its first use.
    _decode(files, IMPORTANCES, Importances)
    _decode(files, FIDELITY, Fidelity)
    return Bundle(manifest, files)


def _read_manifest(root: Path) -> Manifest:
    path = _existing_file(root, MANIFEST)
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise BundleError(f"{MANIFEST} exceeds the limit of {MAX_MANIFEST_BYTES >> 20} MB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).format
        if version != FORMAT:
            raise BundleError(f"it has format {version}, and this release reads format {FORMAT}")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BundleError(f"{MANIFEST}: {plain_reason(error)}") from error


def plain_reason(error: Exception) -> str:
    """A manifest's fault, with the rule for names in words and not as a pattern."""
    rule = "of at most 40 lower-case letters, digits and hyphens, with a letter first"
    return str(error).replace(f"matching regex {SLUG_PATTERN!r}", rule)


def _decode[T](files: Mapping[str, bytes], name: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(files.get(name, b"{}"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BundleError(f"{name}: {error}") from error


def _inside(root: Path, name: str) -> Path:
    if "\0" in name:
        raise BundleError(f"{name!r} is not a file name")
    path = Path(os.path.realpath(root / name))
    if os.path.isabs(name) or ".." in Path(name).parts or not path.is_relative_to(root):
        raise BundleError(f"{name} lies outside the bundle")
    return path


def _existing_file(root: Path, name: str) -> Path:
    path = _inside(root, name)
    if not path.is_file():
        raise BundleError(f"{name} is missing")
    return path


def _is_replaceable(folder: Path) -> bool:
    """Whether it is empty, or holds a bundle and no other visible file."""
    if not folder.is_dir():
        return False
    names = os.listdir(folder)
    visible = {name for name in names if not name.startswith(".")}
    return not names or visible - {*OPTIONAL_FILES, *FOLDERS} == {MANIFEST}


def _hidden_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _hidden_sibling(target: Path) -> Path:
    return target.with_name(_hidden_prefix(target) + secrets.token_hex(4))
