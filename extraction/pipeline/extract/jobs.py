"""Many classes and methods: planning the jobs, and running each so that it fails alone."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from extraction import bundle
from extraction.bundle import BundleError
from extraction.data.listing import require_folder, subfolders
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.methods.interface import Method
from extraction.models.labels import Labels
from extraction.models.network import Network
from extraction.pipeline.extract.fitting import Fit, FitRequest
from extraction.pipeline.failures import expected_failure
from extraction.pipeline.stored.contents import StoredBundle
from extraction.progress import Warn
from extraction.settings import Sampling
from extraction.shared.file_names import printable

logger = logging.getLogger(__name__)
REPLACED = "This replaced a bundle"


@dataclass(frozen=True)
class Job:
    request: FitRequest
    destination: Path

    @property
    def title(self) -> str:
        return f"{printable(self.request.folder.name)}, {self.request.name}"


@dataclass(frozen=True)
class Outcome:
    title: str
    summary: str
    failed: bool = False
    warnings: list[str] = field(default_factory=list)


def plan(
    photos: Path,
    out: Path,
    network: Network,
    methods: Sequence[Method],
    sampling: Sampling,
    classes: Sequence[str] | None = None,
    negatives: Path | None = None,
    name: str | None = None,
) -> tuple[list[Job], list[Outcome]]:
    """A job for each class and method, and a failure for each folder that names no class."""
    labels = network.labels
    folders = _class_folders(photos, out, negatives, labels)
    model_folder = out / re.sub(r"^\.|[^\w.-]", "_", network.name)
    jobs, failures = [], []
    for folder in _named_folders(folders, classes, labels) if classes else folders:
        try:
            index = labels.index_of(folder.name)
        except ExtractionError as error:
            failures.append(Outcome(printable(folder.name), str(error), failed=True))
            continue
        others = (
            [negatives] if negatives else labels.folders_of_other_classes(folder, index, folders)
        )
        for method in methods:
            request = FitRequest(folder, index, method, sampling, tuple(others), name)
            jobs.append(Job(request, model_folder / folder.name / request.name))
    return jobs, failures


def run(job: Job, engine: Engine) -> Outcome:
    warnings: list[str] = []
    try:
        return Outcome(job.title, _write_bundle(job, engine, warnings.append), warnings=warnings)
    except Exception as error:
        if message := expected_failure(error):
            return Outcome(job.title, message, failed=True, warnings=warnings)
        logger.exception("%s failed unexpectedly", job.title)
        return Outcome(job.title, repr(error), failed=True, warnings=warnings)


def _write_bundle(job: Job, engine: Engine, warn: Warn) -> str:
    """Unless it is there already. Returns what happened."""
    start = time.perf_counter()
    fit = Fit(job.request, engine, warn)
    if existing := _bundle_in(job.destination):
        if fit.is_answered_by(existing):
            return f"up to date in {printable(job.destination)}"
        fit.check_may_replace(existing.manifest)
    result = fit.run()
    action = "replaced" if job.destination.exists() else "wrote"
    result.save(job.destination)
    if existing:
        warn(
            f"{REPLACED} {fit.differences_from(existing.manifest)}. --name keeps two side by side."
        )
    return (
        f"{len(result.concepts)} concepts from {len(fit.photos)} photos in "
        f"{time.perf_counter() - start:.0f} s; {action} {printable(job.destination)}"
    )


def _bundle_in(folder: Path) -> StoredBundle | None:
    try:
        return StoredBundle(bundle.load(folder))
    except BundleError:
        return None


def _class_folders(photos: Path, out: Path, negatives: Path | None, labels: Labels) -> list[Path]:
    """The subfolders of `photos`, but for those that hold the negatives or the output."""
    if negatives:
        require_folder(negatives)
    not_classes = {path.resolve() for path in (out, negatives) if path}
    folders = [folder for folder in subfolders(photos) if folder.resolve() not in not_classes]
    if not folders:
        raise ExtractionError(
            f"{photos} must hold one folder for each class, but it holds none. If it is itself a "
            f"class, give its parent and --classes {photos.resolve().name}."
        )
    return [
        folder
        for folder in folders
        if labels.sole_match(folder.name) is not None or not out.is_relative_to(folder)
    ]


def _named_folders(folders: list[Path], classes: Sequence[str], labels: Labels) -> list[Path]:
    """The folders that `classes` name, literally or by any other name of their class."""
    named = []
    for name in classes:
        matches = labels.folders_of(name, labels.sole_match(name), folders)
        if not matches:
            names = ", ".join(printable(folder.name) for folder in folders[:30])
            raise ExtractionError(f"No folder holds the class {name!r}. There are: {names}.")
        named += matches
    return list(dict.fromkeys(named))
