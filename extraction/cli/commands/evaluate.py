import sys
from argparse import Namespace

from extraction.cli.method_options import kinds_of
from extraction.cli.shared_options import given_model, hardware_of
from extraction.data.listing import require_folder
from extraction.inference.devices import choose_device
from extraction.metrics.machine_player import MachinePlayer
from extraction.metrics.results import BundleResult, verdict
from extraction.pipeline.evaluate.evaluator import Evaluator, Listener
from extraction.pipeline.evaluate.inputs import EvaluationInput, find_sources
from extraction.progress import warn
from extraction.settings import Evaluation
from extraction.shared.file_names import printable


def run(arguments: Namespace) -> int:
    settings = Evaluation(
        arguments.max_images, arguments.questions, arguments.seed, arguments.visual_tcav
    )
    # A wrong path fails before the long work, not after it.
    if arguments.photos:
        require_folder(arguments.photos)
    sources = find_sources(arguments.bundles)
    arguments.out.mkdir(parents=True, exist_ok=True)

    player = MachinePlayer(choose_device(arguments.device))
    evaluator = Evaluator(
        EvaluationInput(
            arguments.photos,
            arguments.negatives,
            settings,
            player,
            warn,
            kinds_of(arguments.method),
        ),
        given_model(arguments),
        hardware_of(arguments),
        Listener(measured=_print_result, failed=_print_failure),
    )
    evaluator.measure(sources)
    report = evaluator.write_report(arguments.out)
    print(f"Wrote {printable(report)}, with results.json, the leaderboard and figures beside it.")
    return 1 if evaluator.failures else 0


def _print_result(result: BundleResult, seconds: float) -> None:
    findings = []
    if result.deletion:
        findings.append(f"{result.concepts[0].name} matters most")
        findings.append(f"c-deletion: {verdict(result.deletion.advantage)}")
    if result.machine_player_percent is not None:
        findings.append(f"machine player: {result.machine_player_percent:.1f}%")
    print(f"{result.bundle}: {'; '.join(findings) or 'measured'} ({seconds:.0f} s)", flush=True)
    for note in result.notes:
        warn(note)


def _print_failure(failure: str) -> None:
    print(f"FAILED: {failure}", file=sys.stderr)
