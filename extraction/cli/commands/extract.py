import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain

from tqdm import tqdm

from extraction.cli.method_options import methods_of
from extraction.cli.shared_options import hardware_of, model_of
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.methods.registry import absolute_source
from extraction.models.loading import load_cut
from extraction.pipeline.extract import jobs
from extraction.pipeline.extract.cluster import Setup, run_on_cluster
from extraction.settings import Sampling


def run(arguments: Namespace) -> int:
    model, methods, hardware = model_of(arguments), methods_of(arguments), hardware_of(arguments)
    if arguments.name and len(methods) > 1:
        raise ExtractionError("--name is for one method's bundles; choose it with --method.")
    sampling = Sampling(arguments.max_images, arguments.max_negatives, arguments.seed)
    cut = load_cut(model)
    planned, refused = jobs.plan(
        arguments.photos,
        arguments.out,
        cut.network,
        methods,
        sampling,
        arguments.classes,
        arguments.negatives,
        arguments.name,
    )
    heading = f"{cut.network.name}, layer {cut.layer.name}"
    if cut.is_signed:
        heading += " (signed, so semi-NMF stands in for NMF)"
    if not cut.network.has_head:
        heading += ", an encoder without a head"
    if arguments.scheduler:
        print(f"{heading}, on the cluster at {arguments.scheduler}", flush=True)
        sources = tuple(map(absolute_source, arguments.method))
        setup = Setup(model, hardware, cut.network.weights_checksum, sources)
        outcomes = run_on_cluster(arguments.scheduler, planned, setup)
    else:
        engine = Engine(cut, hardware)
        print(f"{heading}, on {engine.device} in {engine.precision}", flush=True)
        outcomes = (jobs.run(job, engine) for job in planned)
    return _print_outcomes(chain(refused, outcomes))


def _print_outcomes(outcomes: Iterable[jobs.Outcome]) -> int:
    failed = []
    printed_warnings: set[str] = set()  # each method of a class meets the same broken files
    for outcome in outcomes:
        for warning in outcome.warnings:
            if warning not in printed_warnings or warning.startswith(jobs.REPLACED):
                printed_warnings.add(warning)
                tqdm.write(f"{outcome.title}: warning: {warning}", sys.stderr)
        if outcome.failed:
            failed.append(outcome.title)
            tqdm.write(f"{outcome.title}: FAILED: {outcome.summary}", sys.stderr)
        else:
            tqdm.write(f"{outcome.title}: {outcome.summary}")
            sys.stdout.flush()
    if failed:
        print(f"Failed: {'; '.join(failed)}.", file=sys.stderr)
    return 1 if failed else 0
