import sys
from argparse import Namespace

from extraction import bundle
from extraction.cli.shared_options import given_model, hardware_of
from extraction.data.listing import require_folder
from extraction.inference.devices import choose_device
from extraction.metrics.machine_player import MachinePlayer
from extraction.metrics.results import BundleResult, verdict
from extraction.pipeline.evaluate.evaluator import Evaluator, Listener
from extraction.pipeline.evaluate.measuring import EvaluationInput
from extraction.progress import warn
from extraction.settings import Evaluation
from extraction.shared.file_names import printable


def run(arguments: Namespace) -> int:
    settings = Evaluation(
        arguments.max_images, arguments.questions, arguments.seed, arguments.visual_tcav
    )
    # A wrong path fails before the long work, not after it.
    require_folder(arguments.photos)
    listed = [folder for path in arguments.bundles for folder in bundle.find(path)]
    arguments.out.mkdir(parents=True, exist_ok=True)

    player = MachinePlayer(choose_device(arguments.device))
    evaluator = Evaluator(
        EvaluationInput(arguments.photos, arguments.negatives, settings, player, warn),
        given_model(arguments),
        hardware_of(arguments),
        Listener(measured=_print_result, failed=_print_failure),
    )
    distinct = {folder.resolve(): folder for folder in listed}
    evaluator.measure(distinct.values())
    report = evaluator.write_report(arguments.out)
    print(f"Wrote {printable(report)}, with results.json and figures beside it.")
    return 1 if evaluator.failures else 0


def _print_result(result: BundleResult, seconds: float) -> None:
    print(
        f"{result.bundle}: {result.concepts[0].name} matters most; "
        f"c-deletion: {verdict(result.deletion.advantage)} ({seconds:.0f} s)",
        flush=True,
    )
    for note in result.notes:
        warn(note)


def _print_failure(failure: str) -> None:
    print(f"FAILED: {failure}", file=sys.stderr)
