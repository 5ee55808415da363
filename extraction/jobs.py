"""Many classes and methods: planning the jobs, and running each so that it fails alone."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import torch

from extraction import bundle
from extraction.bundle import BundleError
from extraction.errors import ExtractionError
from extraction.fitting import Fit, Task
from extraction.inference.engine import Engine
from extraction.networks import Network
from extraction.photos import printable, subfolders
from extraction.settings import Method, Sampling

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    task: Task
    destination: Path

    @property
    def title(self) -> str:
        return f"{printable(self.task.folder.name)}, {self.task.method.name}"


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
) -> tuple[list[Job], list[Outcome]]:
    """A job for each class and method, and a failure for each folder that names no class."""
    if negatives and not negatives.is_dir():
        raise ExtractionError(f"{negatives} is not a folder.")
    not_classes = {path.resolve() for path in (out, negatives) if path}
    folders = [folder for folder in subfolders(photos) if folder.resolve() not in not_classes]
    if not folders:
        raise ExtractionError(
            f"{photos} must hold one folder for each class, but it holds none. If it is itself a "
            f"class, give its parent and --classes {photos.resolve().name}."
        )
    index_of = {folder: network.labels.sole_match(folder.name) for folder in folders}
    folders = [one for one in folders if index_of[one] is not None or not out.is_relative_to(one)]
    jobs, failures = [], []
    model_folder = out / re.sub(r"^\.|[^\w.-]", "_", network.name)
    for folder in _chosen(folders, classes, network):
        try:
            index = network.labels.index_of(folder.name)
        except ExtractionError as error:
            failures.append(Outcome(printable(folder.name), str(error), failed=True))
            continue
        others = tuple(one for one in folders if index_of[one] not in (None, index))
        for method in methods:
            task = Task(folder, index, method, sampling, (negatives,) if negatives else others)
            jobs.append(Job(task, model_folder / folder.name / method.name))
    return jobs, failures


def run(job: Job, engine: Engine) -> Outcome:
    """Write the job's bundle, unless it is there already."""
    start = time.perf_counter()
    warnings: list[str] = []
    try:
        fit = Fit(job.task, engine, warnings.append)
        with suppress(BundleError):
            existing = bundle.load(job.destination).manifest
            if fit.is_answered_by(existing):
                summary = f"up to date in {printable(job.destination)}"
                return Outcome(job.title, summary, warnings=warnings)
            fit.check_may_replace(existing)
        result = fit.run()
        action = "replaced" if job.destination.exists() else "wrote"
        result.save(job.destination)
    except (ExtractionError, BundleError, OSError, torch.OutOfMemoryError) as error:
        return Outcome(job.title, str(error), failed=True, warnings=warnings)
    except Exception as error:
        logger.exception("%s failed unexpectedly", job.title)
        return Outcome(job.title, repr(error), failed=True, warnings=warnings)
    summary = (
        f"{len(result.concepts)} concepts from {len(fit.photos)} photos in "
        f"{time.perf_counter() - start:.0f} s; {action} {printable(job.destination)}"
    )
    return Outcome(job.title, summary, warnings=warnings)


def _chosen(folders: list[Path], classes: Sequence[str] | None, network: Network) -> list[Path]:
    """The folders that `classes` name, literally or by any other name of their class."""
    chosen, class_of = [], network.labels.sole_match
    for name in classes or ():
        index = class_of(name)
        matches = [folder for folder in folders if folder.name == name] or [
            one for one in folders if index is not None and class_of(one.name) == index
        ]
        if not matches:
            names = ", ".join(printable(folder.name) for folder in folders[:30])
            raise ExtractionError(f"No folder holds the class {name!r}. There are: {names}.")
        chosen += matches
    return list(dict.fromkeys(chosen)) or folders
