"""The matching game on some bundles, played by DINOv2 and by a second, unrelated network.

python benchmarks/second_judge.py BUNDLES

No method was developed against the second judge: a supervised ConvNeXt, on patches of 128 pixels.
"""

import sys
from collections import defaultdict
from statistics import fmean

import numpy as np

from extraction import Bundle, Model, bundle
from extraction.data.pictures import Example
from extraction.dictionaries.cosines import Vectors, unit_rows
from extraction.inference.engine import Engine
from extraction.inference.workers import batched
from extraction.metrics.machine_player import MachinePlayer
from extraction.metrics.players import play, shown_files
from extraction.metrics.questions import draw_questions
from extraction.models.loading import load_cut
from extraction.settings import Evaluation, Hardware

SECOND_JUDGE = Model("convnext_tiny.fb_in1k", input_size=128)


def second_vectors(engine: Engine, loaded: Bundle) -> dict[str, Vectors]:
    files = shown_files(loaded)
    batches = batched([Example.from_bytes(loaded.files[file]) for file in files], 8)
    pooled = engine.workers.map(lambda batch: engine.pooled(engine.load(batch)), batches)
    return dict(zip(files, unit_rows(np.concatenate(list(pooled))), strict=True))


def main(root: str) -> None:
    engine = Engine(load_cut(SECOND_JUDGE), Hardware())
    player = MachinePlayer(engine.device)
    scores = defaultdict(list)
    for folder in bundle.find(root):
        loaded = bundle.load(folder)
        manifest = loaded.manifest
        questions = draw_questions(manifest, Evaluation.questions, np.random.default_rng(0))
        first = play(questions, player.vectors(loaded)).percent
        second = play(questions, second_vectors(engine, loaded)).percent
        scores[manifest.model, manifest.method].append((first, second))
        print(f"{folder}: DINOv2 {first:.1f}%, ConvNeXt {second:.1f}%", flush=True)
    for (model, method), pairs in scores.items():
        first, second = (fmean(column) for column in zip(*pairs, strict=True))
        print(f"{model}, {method}, mean: DINOv2 {first:.1f}%, ConvNeXt {second:.1f}%")


if __name__ == "__main__":
    main(sys.argv[1])
