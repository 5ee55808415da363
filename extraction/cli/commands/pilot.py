import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import msgspec
from msgspec import Struct

from extraction import bundle
from extraction.bundle import Bundle
from extraction.errors import ExtractionError
from extraction.inference.devices import choose_device
from extraction.metrics.machine_player import MachinePlayer
from extraction.settings import Evaluation
from extraction.shared.matching import GROUPS


class Score(Struct, frozen=True, omit_defaults=True):
    model: str
    class_name: str
    method: str
    concepts: int
    percent: float | None
    problem: str = ""  # why there is no percentage


def run(arguments: Namespace) -> int:
    settings = Evaluation(questions=arguments.questions, seed=arguments.seed)
    folders = [folder for path in arguments.bundles for folder in bundle.find(path)]
    player = MachinePlayer(choose_device(arguments.device))
    scores = [_play(player, bundle.load(folder), settings) for folder in folders]
    if arguments.json:
        print(json.dumps({"player": "machine", "bundles": msgspec.to_builtins(scores)}, indent=2))
    else:
        _print_table(scores)
    return 0


def _play(player: MachinePlayer, loaded: Bundle, settings: Evaluation) -> Score:
    percent, problem = None, ""
    try:
        percent = 100 * player.score(loaded, settings.questions, settings.seed)
    except ExtractionError as error:
        problem = str(error)
    manifest = loaded.manifest
    return Score(
        manifest.model, manifest.class_name, manifest.method, len(loaded.concepts), percent, problem
    )


def _print_table(scores: Sequence[Score]) -> None:
    print(
        f"Machine player (DINOv2). These are not human results. Guessing scores {1 / GROUPS:.1%}."
    )
    names = [f"{score.model}  {score.class_name}  {score.method}" for score in scores]
    width = max(len(name) for name in names)
    percents_by_method = defaultdict(list)
    for name, score in zip(names, scores, strict=True):
        outcome = score.problem or f"{score.percent:5.1f}%"
        print(f"{name:{width}}  {score.concepts:3} concepts  {outcome}")
        if score.percent is not None:
            percents_by_method[score.method].append(score.percent)
    for method, percents in percents_by_method.items():
        print(f"Mean of {method} over {len(percents)} bundles: {fmean(percents):.1f}%")
