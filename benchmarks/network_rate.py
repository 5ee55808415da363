"""How near the network passes come to the machine's matrix-product rate.

python benchmarks/network_rate.py [MODEL ...]
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from extraction import Model, onednn
from extraction.inference.engine import Engine
from extraction.models.cut import Cut
from extraction.models.loading import load_cut
from extraction.models.network import probe_image
from extraction.settings import Hardware

MATRIX_SIDE = 2048
ROUNDS = 3


def calls_per_second(engine: Engine, work: Callable[[], object]) -> float:
    """With every worker busy; the best of a few rounds, the first of which warms up."""
    calls = 8 * torch.get_num_threads()
    rates = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        list(engine.workers.map(lambda _: work(), range(calls)))
        rates.append(calls / (time.perf_counter() - start))
    return max(rates)


def operations_per_image(cut: Cut) -> int:
    with FlopCounterMode(display=False) as counter:
        cut.layer_output(probe_image(cut.network.side))
    return int(counter.get_total_flops())


def main(models: list[str]) -> None:
    for model in models:
        cut = load_cut(Model(model))
        for precision in ("float32", "bfloat16"):
            engine = Engine(cut, Hardware("cpu", precision))
            matrix = torch.randn(MATRIX_SIDE, MATRIX_SIDE).to(getattr(torch, precision))
            products = calls_per_second(engine, partial(onednn.product, matrix, matrix))
            peak = products * 2 * MATRIX_SIDE**3 / 1e9
            images = torch.randn(engine.trunk.batch_size, 3, engine.side, engine.side)
            rate = len(images) * calls_per_second(engine, partial(engine.pooled, images))
            reached = rate * operations_per_image(cut) / 1e9
            print(
                f"{cut.network.name}, {precision}: {rate:.1f} images/s, {reached:.0f} of "
                f"{peak:.0f} GFLOP/s ({reached / peak:.0%})",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet50", "vgg16", "inception_v3"])
