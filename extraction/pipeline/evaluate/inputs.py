"""What `evaluate` is given: its settings, and bundles or plain folders of patches."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from extraction import bundle, plain_folders
from extraction.bundle import Bundle, BundleError
from extraction.methods.interface import Method
from extraction.metrics.machine_player import MachinePlayer
from extraction.progress import Warn
from extraction.settings import Evaluation


@dataclass(frozen=True)
class EvaluationInput:
    """What every class is measured with."""

    photos: Path | None  # holds one folder for each class
    negatives: Path | None
    settings: Evaluation
    player: MachinePlayer
    warn: Warn
    guests: Mapping[str, type[Method]] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    folder: Path
    load: Callable[[], Bundle]
    is_plain: bool = False


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """Each once, however many of the paths hold it."""
    sources = {}
    for path in paths:
        folders = bundle.find(path, required=False)
        found = [Source(folder, partial(bundle.load, folder)) for folder in folders]
        root = path.resolve()  # its name can be a method's
        listing = plain_folders.list_images(root, {folder.resolve() for folder in folders})
        for folder, concepts in listing.classes.items():
            found.append(Source(folder, partial(_read_plain, folder, concepts), is_plain=True))
        if not found:
            raise BundleError(
                f"No bundle in {path}: no folder there holds a {bundle.MANIFEST}, "
                f"or images as {plain_folders.LAYOUT}."
            )
        sources.update({source.folder.resolve(): source for source in found})
    return list(sources.values())


def _read_plain(folder: Path, concepts: dict[Path, list[Path]]) -> Bundle:
    """It lists no photos, since its patches may be from any."""
    plain = plain_folders.read_class(folder, concepts)
    return Bundle(replace(plain.manifest, photos={}), plain.files)
