"""Timing a whole process, and a throwaway site to run commands on."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CONCEPTMATCH = Path(sys.executable).with_name("conceptmatch")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_gb:.2f} GB"


def measure(*command: object) -> Measured:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(errors.read())
        return Measured(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def conceptmatch(*arguments: object) -> Measured:
    return measure(CONCEPTMATCH, *arguments)


@contextmanager
def new_site(bundles: Path) -> Iterator[Path]:
    """On SQLite, or on the empty database that BENCHMARK_DATABASE_URL names."""
    with tempfile.TemporaryDirectory() as folder:
        database = os.environ.get("BENCHMARK_DATABASE_URL", "")
        os.environ.update(
            CONCEPTMATCH_DATA=f"{folder}/data", CONCEPTMATCH_URL="", DATABASE_URL=database
        )
        conceptmatch("init")
        print(f"import_concepts: {conceptmatch('import_concepts', bundles)}", flush=True)
        yield Path(folder)


def study_parser(description: str | None) -> argparse.ArgumentParser:
    """With the bundles and the task, which `task_options` passes on to `create_study`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("--task", choices=("matching", "intruder", "describe"), default="matching")
    parser.add_argument("--groups", type=int, help="in matching (3)")
    return parser


def task_options(options: argparse.Namespace) -> list[str]:
    groups = ["--groups", str(options.groups)] if options.groups else []
    return ["--task", options.task, *groups]
