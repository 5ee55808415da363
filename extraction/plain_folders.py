"""Reading `method/class/concept/*.jpg` folders as bundles, so that any method can be tested."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import msgspec

from extraction.bundle import (
    FORMAT,
    MAX_BUNDLE_BYTES,
    SLUG_PATTERN,
    UNSTATED,
    Bundle,
    BundleError,
    Manifest,
)
from extraction.shared.file_names import is_litter, printable
from extraction.shared.matching import PATCH_RANKS

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
LAYOUT = "method/class/concept/*.jpg"
FEWEST_CONCEPTS = 3  # of a class that a study could use


@dataclass(frozen=True)
class Listing:
    classes: dict[Path, dict[Path, list[Path]]]  # class folder -> concept folder -> images
    stray_images: list[Path]  # such as a figure beside the methods
    other_files: list[Path]


def list_images(root: Path, bundles: Collection[Path]) -> Listing:
    """The images below `root` and outside `bundles`. The name of `root` can be the method's."""
    images_by_folder: defaultdict[Path, list[Path]] = defaultdict(list)
    other_files = []
    for path in sorted(_files(root, bundles), key=_natural):
        if path.suffix.lower() in SUFFIXES:
            images_by_folder[path.parent].append(path)
        else:
            other_files.append(path)
    concept_folders = _concept_folders(root, images_by_folder)
    concept_folders = _of_methods(concept_folders, beside_bundles=bool(bundles))
    classes: defaultdict[Path, dict[Path, list[Path]]] = defaultdict(dict)
    strays = []
    for folder, images in images_by_folder.items():
        if folder in concept_folders:
            classes[folder.parent][folder] = images
        else:
            strays += images
    if strays and not (classes or bundles):
        raise _layout_error(root, strays[0])
    return Listing(classes, strays, other_files)


def _concept_folders(root: Path, images_by_folder: dict[Path, list[Path]]) -> set[Path]:
    """Those at the depth where most images lie. Refuses what could be a concept at another."""

    def depth_of(folder: Path) -> int:
        return len(folder.relative_to(root).parts)

    counts: Counter[int] = Counter()
    for folder, images in images_by_folder.items():
        if depth_of(folder) >= 2:  # class/concept
            counts[depth_of(folder)] += len(images)
    if not counts:
        return set()
    depth = max(sorted(counts), key=counts.__getitem__)
    concepts = {folder for folder in images_by_folder if depth_of(folder) == depth}
    others = [folder for folder in images_by_folder if folder not in concepts]
    above_concepts = {parent for folder in concepts for parent in folder.parents}
    siblings = Counter(folder.parent for folder in others if folder not in above_concepts)
    for folder in others:
        is_within_concept = not concepts.isdisjoint(folder.parents)
        is_in_a_class = folder not in above_concepts and siblings[folder.parent] >= FEWEST_CONCEPTS
        if is_within_concept or is_in_a_class:
            raise _layout_error(
                root, images_by_folder[min(concepts)][0], images_by_folder[folder][0]
            )
    return concepts


def _of_methods(concept_folders: set[Path], beside_bundles: bool) -> set[Path]:
    """Beside real material, a folder without one usable class is no method, but a paper, say."""
    sizes = Counter(folder.parent for folder in concept_folders)
    methods = {folder.parent for folder, size in sizes.items() if size >= FEWEST_CONCEPTS}
    if not (methods or beside_bundles):
        return concept_folders
    return {folder for folder in concept_folders if folder.parent.parent in methods}


def _layout_error(root: Path, *examples: Path) -> BundleError:
    found = " and ".join(_text(path.relative_to(root)) for path in examples)
    return BundleError(f"Images must all lie in folders as {LAYOUT}, but there is {found}.")


def read_class(folder: Path, concepts: dict[Path, list[Path]]) -> Bundle:
    """A concept's images count as best first in the order of their names."""
    method = _slug(_text(folder.parent.name))
    if not re.match(SLUG_PATTERN, method):
        raise BundleError(
            f"Rename the folder {_text(folder.parent.name)}: a method's name starts with a Latin "
            "letter and has at most 40 characters."
        )
    kept = {concept: images[:PATCH_RANKS] for concept, images in concepts.items()}
    paths = {_text(path.relative_to(folder)): path for images in kept.values() for path in images}
    if sum(path.stat().st_size for path in paths.values()) > MAX_BUNDLE_BYTES:
        raise BundleError(f"{folder.name} exceeds the limit of {MAX_BUNDLE_BYTES >> 20} MB.")
    files = {name: path.read_bytes() for name, path in paths.items()}

    def patch(path: Path) -> dict[str, object]:
        name = _text(path.relative_to(folder))
        return {"file": name, "source": name, "box": (0, 0, 0, 0), "score": 0.0}

    fields = {
        "format": FORMAT,
        "method": method,
        "model": UNSTATED,
        "layer": UNSTATED,
        "class_name": _text(folder.name),
        "concepts": [
            {"name": _text(concept.name), "patches": list(map(patch, images))}
            for concept, images in kept.items()
        ],
        "photos": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    try:
        return Bundle(msgspec.convert(fields, Manifest), files)
    except msgspec.ValidationError as error:
        raise BundleError(
            f"{_text(folder.parent.name)}/{_text(folder.name)} cannot be used. It may hold 1,000 "
            "concepts, and names have at most 200 characters, on one line and all different."
        ) from error


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain)).strip("-_").replace("_", "-")


def _files(root: Path, bundles: Collection[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        if Path(parent) in bundles:
            folders.clear()
            continue
        folders[:] = filterfalse(is_litter, folders)
        yield from (Path(parent, name) for name in sorted(filterfalse(is_litter, names)))


def _natural(path: Path) -> list[str | int]:
    """So that 2.jpg comes before 10.jpg."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if part.isascii() and part.isdecimal() else part for part in parts]


def _text(name: str | Path) -> str:
    return unicodedata.normalize("NFC", printable(name))
