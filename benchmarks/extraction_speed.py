"""`extract` as a whole process on a cold cache, in turn with the baselines if they are given."""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measuring import Measured, measure

BASELINE_PHOTOS = 100
NEW_SETTINGS = ("--ranks", 5, 18, "--min-coherence", 0.55, "--craft-rank", 12)


@dataclass(frozen=True)
class Job:
    method: str
    precision: str = "auto"


JOBS = {"abc": Job("abc"), "craft": Job("craft"), "craft-float32": Job("craft", "float32")}


def baseline_seconds(method: str, options: argparse.Namespace) -> float:
    """Its time on 100 photos, with the stages that grow with the photos scaled up."""
    if method == "abc":
        program, argument = "plain_abc.py", options.negatives
    else:
        program, argument = "peer_craft.py", 0  # a class index, which `fit` ignores
    run = measure(
        sys.executable, "-B", options.baselines / program, options.photos, argument, BASELINE_PHOTOS
    )
    stages: dict[str, float] = json.loads(run.output)["seconds"]
    fixed = run.seconds - sum(stages.values()) + stages.get("negatives", 0)
    growing = sum(stages[name] for name in stages.keys() - {"negatives", "importance"})
    scaled: float = fixed + growing * options.count / BASELINE_PHOTOS
    print(f"{program}: {run} on {BASELINE_PHOTOS} photos; {scaled:.0f} s scaled", flush=True)
    return scaled


def extract(job: Job, folder: str, options: argparse.Namespace, *more: object) -> Measured:
    return measure(
        *(sys.executable, "-m", "extraction", "extract", options.photos.parent),
        *("--classes", options.photos.name, "--negatives", options.negatives),
        *("--method", job.method, "--precision", job.precision),
        *("--model", options.model, "--max-images", options.count),
        *("--out", Path(folder, "out"), "--cache", Path(folder, "cache"), *more),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="the folder of one class")
    parser.add_argument("negatives", type=Path)
    parser.add_argument("--baselines", type=Path, help="holds plain_abc.py and peer_craft.py")
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    baselines: dict[str, float] = {}
    for name in options.jobs:
        job = JOBS[name]
        method = job.method
        if options.baselines and method not in baselines:
            baselines[method] = baseline_seconds(method, options)
        with tempfile.TemporaryDirectory() as folder:
            cold = extract(job, folder, options)
            again = extract(job, folder, options)
            changed = extract(job, folder, options, *NEW_SETTINGS)
        ratio = f" ({baselines[method] / cold.seconds:.1f}x)" if baselines else ""
        print(cold.output.partition(";")[0].replace("\n", "; "))
        print(f"{name}: cold {cold}{ratio}; again {again}; new settings {changed}", flush=True)


if __name__ == "__main__":
    main()
