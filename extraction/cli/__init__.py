"""The command line: parse the arguments, run one command, and turn errors into an exit status."""

import gc
import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from extraction.bundle import BundleError
from extraction.cli.arguments import build_parser
from extraction.errors import ExtractionError


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s")
    argv = sys.argv[1:] if argv is None else argv
    try:
        arguments = build_parser(argv).parse_args(argv)
        with _without_garbage_collection():
            run = _import_command(arguments.command)
        return run(arguments)
    except (ExtractionError, BundleError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. The same command resumes from here.", file=sys.stderr)
        return 130
    finally:
        gc.unfreeze()  # a program that calls this gets its garbage collected again


def _import_command(name: str) -> Callable[[Namespace], int]:
    """Only the one that runs, since most of them load torch."""
    match name:
        case "extract":
            from extraction.cli.commands.extract import run
        case "explain":
            from extraction.cli.commands.explain import run
        case "evaluate":
            from extraction.cli.commands.evaluate import run
        case "layers":
            from extraction.cli.commands.layers import run
        case "pilot":
            from extraction.cli.commands.pilot import run
        case "check":
            from extraction.cli.commands.check import run
        case "samples":
            from extraction.cli.commands.samples import run
    return run


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Collecting among torch's million objects, as they load, would cost a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
