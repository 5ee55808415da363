"""Many bundles: each network opened once, each bundle failing alone, and then the report."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from extraction.bundle import UNSTATED
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.head import Head, build_head
from extraction.inference.precision import exact_float32
from extraction.methods.interface import Thresholds
from extraction.metrics.results import BundleResult, ClassResult, Results
from extraction.models.loading import load_cut
from extraction.pipeline.evaluate.grouping import BundleSummary, NetworkGroup, group_by_network
from extraction.pipeline.evaluate.importances import add_importances
from extraction.pipeline.evaluate.inputs import EvaluationInput, Source
from extraction.pipeline.evaluate.measuring import ClassEvaluation
from extraction.pipeline.failures import expected_failure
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
        self._sources: dict[Path, Source] = {}
        self.failures: list[str] = []

    @exact_float32()
    def measure(self, sources: Iterable[Source]) -> None:
        """What states no model gets the other bundles' only one, else the given or the default."""
        self._sources = {source.folder: source for source in sources}
        summaries, plain = {}, {}
        for folder in self._sources:
            with self._failing_alone(folder):
                summary = BundleSummary.of(self._load(folder))
                if summary.model == UNSTATED:
                    plain[folder] = summary.class_name
                else:
                    summaries[folder] = summary
        groups = group_by_network(summaries)
        if plain and len(groups) != 1:
            groups.append(NetworkGroup(opener=None))
        for folder, class_name in plain.items():
            groups[-1].folders_by_class.setdefault(class_name, []).append(folder)
        for group in groups:
            subject = f"{group.opener} and the other bundles of its model"
            with self._failing_alone(subject if group.opener else "The plain folders"):
                self._measure_network(group)

    def write_report(self, out: Path) -> Path:
        if not self._classes:
            raise ExtractionError("No bundle could be evaluated, for the reasons above.")
        settings = self._given.settings
        results = Results(version("conceptmatch"), settings, self._classes, self.failures)
        return write_report(results, self._details, out)

    def _load(self, folder: Path) -> StoredBundle:
        return StoredBundle(self._sources[folder].load(), self._given.guests)

    def _measure_network(self, group: NetworkGroup) -> None:
        if group.opener:
            engine = self._open_engine(self._load(group.opener))
        else:
            engine = Engine(load_cut(self._model or Model()), self._hardware)
        head = build_head(engine.cut, engine.device) if engine.network.has_head else None
        for class_name, folders in group.folders_by_class.items():
            with self._failing_alone(f"{class_name}, {engine.network.name}"):
                self._measure_class(engine, head, folders)

    def _measure_class(self, engine: Engine, head: Head | None, folders: list[Path]) -> None:
        bundles = {folder: self._load(folder) for folder in folders}
        are_plain = all(stored.manifest.model == UNSTATED for stored in bundles.values())
        evaluation = ClassEvaluation(self._given, engine, head, list(bundles.values()), are_plain)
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
        thresholds = (
            stored.method.thresholds(evaluation.is_signed) if stored.method else Thresholds()
        )
        # Written last, so that a bundle that fails is left as it was.
        if not self._sources[folder].is_plain and evaluation.may_update(stored):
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
        except Exception as error:
            if not (message := expected_failure(error)):
                raise
            failure = printable(f"{subject}: {message}")
            self.failures.append(failure)
            self._listener.failed(failure)
