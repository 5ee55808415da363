"""Many bundles: each network opened once, each bundle failing alone, and then the report."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from extraction import bundle
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head, build_head
from extraction.methods.interface import Thresholds
from extraction.metrics.results import BundleResult, ClassResult, Results
from extraction.pipeline.evaluate.grouping import BundleSummary, NetworkGroup, group_by_network
from extraction.pipeline.evaluate.importances import add_importances
from extraction.pipeline.evaluate.measuring import ClassEvaluation, EvaluationInput
from extraction.pipeline.failures import EXPECTED_ERRORS
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.network import open_engine, published_model
from extraction.report.page import BundleDetails, write_report
from extraction.report.sheets import draw_sheet
from extraction.settings import Hardware, Model
from extraction.shared.file_names import printable


@dataclass(frozen=True)
class Listener:
    """Is told of each bundle as it ends."""

    measured: Callable[[BundleResult, float], None]  # with its seconds
    failed: Callable[[str], None]


class Evaluator:
    def __init__(
        self, given: EvaluationInput, model: Model | None, hardware: Hardware, listener: Listener
    ) -> None:
        self._given = given
        self._model = model
        self._hardware = hardware
        self._listener = listener
        self._classes: list[ClassResult] = []
        self._details: dict[str, BundleDetails] = {}
        self.failures: list[str] = []

    def measure(self, folders: Iterable[Path]) -> None:
        summaries = {}
        for folder in folders:
            with self._failing_alone(folder):
                summaries[folder] = BundleSummary.of(StoredBundle(bundle.load(folder)))
        for group in group_by_network(summaries):
            with self._failing_alone(f"{group.opener} and the other bundles of its model"):
                self._measure_network(group)

    def write_report(self, out: Path) -> Path:
        if not self._classes:
            raise ExtractionError("No bundle could be evaluated, for the reasons above.")
        settings = self._given.settings
        results = Results(version("conceptmatch"), settings, self._classes, self.failures)
        return write_report(results, self._details, out)

    def _measure_network(self, group: NetworkGroup) -> None:
        engine = self._open_engine(StoredBundle(bundle.load(group.opener)))
        head = build_head(engine.cut, engine.device)
        for class_name, folders in group.folders_by_class.items():
            with self._failing_alone(f"{class_name}, {engine.network.name}"):
                self._measure_class(engine, head, folders)

    def _measure_class(self, engine: Engine, head: Head, folders: list[Path]) -> None:
        bundles = {folder: StoredBundle(bundle.load(folder)) for folder in folders}
        evaluation = ClassEvaluation(self._given, engine, head, list(bundles.values()))
        results = []
        for folder, stored in bundles.items():
            with self._failing_alone(folder):
                results.append(self._measure_bundle(evaluation, stored, folder))
        if results:
            self._classes.append(evaluation.result(results))

    def _measure_bundle(
        self, evaluation: ClassEvaluation, stored: StoredBundle, folder: Path
    ) -> BundleResult:
        start = time.perf_counter()
        result, embedded = evaluation.measure(stored, folder)
        # Drawn now, so that a broken picture fails its own bundle and not the whole report.
        sheet = draw_sheet(stored.bundle, result)
        thresholds = stored.method.thresholds if stored.method else Thresholds()
        # Written last, so that a bundle that fails is left as it was.
        if evaluation.photos.are_trusted_for(stored.manifest):
            add_importances(folder, embedded, result, self._given.warn)
        self._details[result.bundle] = BundleDetails(
            sheet, thresholds.min_coherence, thresholds.merge_above
        )
        self._listener.measured(result, time.perf_counter() - start)
        return result

    def _open_engine(self, stored: StoredBundle) -> Engine:
        """Bundles of several models may be listed, so a given model serves those that it fits."""
        if self._model is None:
            return open_engine(stored, None, self._hardware)
        name = stored.manifest.model
        try:
            engine = open_engine(stored, self._model, self._hardware)
            if not stored.run.weights_sha256 and engine.network.name != name:
                raise ExtractionError(
                    f"The bundle names {name}, not {engine.network.name}. "
                    f"If they are the same, add --model-name {name}."
                )
        except ExtractionError as error:
            if published_model(stored) is None:
                raise
            self._given.warn(
                f"Bundles of {name} run on its published weights, not on your model. {error}"
            )
            return open_engine(stored, None, self._hardware)
        return engine

    @contextmanager
    def _failing_alone(self, subject: Path | str) -> Iterator[None]:
        try:
            yield
        except EXPECTED_ERRORS as error:
            failure = printable(f"{subject}: {error}")
            self.failures.append(failure)
            self._listener.failed(failure)
