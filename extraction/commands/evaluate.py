import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import torch

from extraction import bundle
from extraction.bundle import BundleError, Manifest
from extraction.commands.options import given_model, hardware_of
from extraction.errors import ExtractionError
from extraction.evaluating import Bench, ClassEvaluation
from extraction.inference.devices import choose_device
from extraction.inference.engine import Engine
from extraction.metrics.machine_player import MachinePlayer
from extraction.photos import printable, subfolders
from extraction.progress import warn
from extraction.reopening import Run, Saved
from extraction.report.page import write_report
from extraction.report.sheets import rows_of
from extraction.results import ClassResult, Results, verdict
from extraction.settings import Evaluation, Hardware, Model


def run(arguments: Namespace) -> int:
    settings = Evaluation(
        arguments.max_images, arguments.questions, arguments.seed, arguments.visual_tcav
    )
    subfolders(arguments.photos)  # fail before the long work, not after it
    folders = {one.resolve(): one for path in arguments.bundles for one in bundle.find(path)}
    arguments.out.mkdir(parents=True, exist_ok=True)
    player = MachinePlayer(choose_device(arguments.device))
    bench = Bench(arguments.photos, arguments.negatives, settings, player, warn)
    failures: list[str] = []
    classes: list[ClassResult] = []
    for first, by_class in _by_network(folders.values(), failures).items():
        with _failing_alone(f"{first} and the other bundles of its model", failures):
            saved = Saved(bundle.load(first))
            engine = _open_engine(saved, given_model(arguments), hardware_of(arguments))
            for name, own in by_class.items():
                with _failing_alone(f"{name}, {engine.network.name}", failures):
                    classes.append(_evaluate_class(bench, engine, own, failures))
    if not (classes := [one for one in classes if one.bundles]):
        raise ExtractionError("No bundle could be evaluated, for the reasons above.")
    results = Results(version("conceptmatch"), settings, classes, failures)
    by_name = {printable(folder): folder for folder in folders.values()}
    report = write_report(results, lambda name: Saved(bundle.load(by_name[name])), arguments.out)
    print(f"Wrote {printable(report)}, with results.json and figures beside it.")
    return 1 if failures else 0


def _by_network(folders: Iterable[Path], failures: list[str]) -> dict[Path, dict[str, list[Path]]]:
    """Each network's bundles by class, under the bundle that says most about that network.

    A bundle that gives no checksum joins the others of its model's name.
    """
    found: dict[Path, tuple[Manifest, Run]] = {}
    for folder in folders:
        with _failing_alone(folder, failures):
            saved = Saved(bundle.load(folder))
            found[folder] = saved.bundle.manifest, saved.run
    leaders: dict[object, Path] = {}
    leader_of = {}
    for folder in sorted(found, key=lambda one: _precedence(found[one][1])):
        manifest, run = found[folder]
        name = manifest.model, manifest.layer
        key = (name, run.weights_sha256, run.input) if run.weights_sha256 else name
        leader_of[folder] = leaders.setdefault(key, folder)
        leaders.setdefault(name, folder)
    networks: dict[Path, dict[str, list[Path]]] = {}
    for folder, (manifest, _) in found.items():
        by_class = networks.setdefault(leader_of[folder], {})
        by_class.setdefault(manifest.class_name, []).append(folder)
    return networks


def _precedence(run: Run) -> tuple[bool, bool]:
    """The first bundle of a network opens it: one that names its weights, and in float32."""
    return not run.weights_sha256, run.precision != "float32"


def _open_engine(saved: Saved, given: Model | None, hardware: Hardware) -> Engine:
    """Bundles of several models may be listed, so `given` serves only those that it fits."""
    if given is None:
        return saved.open_engine(None, hardware)
    name = saved.bundle.manifest.model
    try:
        engine = saved.open_engine(given, hardware)
        if not saved.run.weights_sha256 and engine.network.name != name:
            raise ExtractionError(
                f"The bundle names {name}, not {engine.network.name}. "
                f"If they are the same, add --model-name {name}."
            )
    except ExtractionError as error:
        if saved.pretrained is None:
            raise
        warn(f"Bundles of {name} run on timm's weights, not on your model. {error}")
        return saved.open_engine(None, hardware)
    return engine


def _evaluate_class(
    bench: Bench, engine: Engine, folders: list[Path], failures: list[str]
) -> ClassResult:
    bundles = {folder: Saved(bundle.load(folder)) for folder in folders}
    evaluation = ClassEvaluation(bench, engine, list(bundles.values()))
    results = []
    for folder, saved in bundles.items():
        with _failing_alone(folder, failures):
            start = time.perf_counter()
            result, embedded = evaluation.measure(saved, folder)
            rows_of(saved, result)  # a broken picture fails its bundle here, not the report later
            evaluation.store(embedded, folder, result)
            results.append(result)
            print(
                f"{result.bundle}: {result.concepts[0].name} matters most; c-deletion: "
                f"{verdict(result.deletion.advantage)} ({time.perf_counter() - start:.0f} s)",
                flush=True,
            )
            for note in result.notes:
                warn(note)
    return evaluation.result(results)


@contextmanager
def _failing_alone(subject: Path | str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except (ExtractionError, BundleError, OSError, torch.OutOfMemoryError) as error:
        failures.append(printable(f"{subject}: {error}"))
        print(f"FAILED: {failures[-1]}", file=sys.stderr)
