"""The network passes beside plain eager PyTorch, and beside the machine's matrix-product rate.

python benchmarks/network_rate.py [MODEL ...]

Plain PyTorch runs the same layers in float32, under `inference_mode`, on all cores, at the better
of two batch sizes, in a process of its own. The rounds alternate, and the best of each counts.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from extraction import Model, onednn
from extraction.inference.engine import Engine
from extraction.inference.precision import cpu_has_bfloat16
from extraction.models.cut import Cut
from extraction.models.loading import load_cut
from extraction.settings import Hardware

MATRIX_SIDE = 2048
IMAGES = 32
ROUNDS = 3
PRECISIONS = ("float32", "bfloat16") if cpu_has_bfloat16() else ("float32",)
MODELS = [
    *("resnet50", "vgg16", "inception_v3"),
    *("vit_small_patch16_224", "swin_tiny_patch4_window7_224", "convnext_tiny", "efficientnet_b0"),
]


class _LayerReachedError(Exception):
    pass


def plain_passes(cut: Cut, images: Tensor, batch: int) -> None:
    def stop(*_: object) -> None:
        raise _LayerReachedError

    layer = cut.network.module.get_submodule(cut.layer.module_name)
    with layer.register_forward_hook(stop), torch.inference_mode():
        for part in images.split(batch):
            try:
                cut.network.module(part)
            except _LayerReachedError:
                continue


@cache
def cut_and_images(model: str) -> tuple[Cut, Tensor]:
    cut = load_cut(Model(model))
    return cut, torch.randn(IMAGES, 3, cut.network.side, cut.network.side)


def plain_run(model: str, batch: int) -> None:
    plain_passes(*cut_and_images(model), batch)


def run_in(process: ProcessPoolExecutor, model: str, batch: int) -> None:
    process.submit(plain_run, model, batch).result()


def our_passes(engine: Engine, images: Tensor) -> None:
    list(engine.workers.map(engine.pooled, images.split(engine.trunk.batch_size)))


def products(engine: Engine, matrix: Tensor) -> None:
    matrices = [matrix] * 4 * torch.get_num_threads()
    list(engine.workers.map(partial(onednn.product, matrix), matrices))


def operations_per_image(cut: Cut) -> int:
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        plain_passes(cut, cut.network.probe_image(), 1)
    return int(counter.get_total_flops())


def best_seconds(jobs: dict[str, Callable[[], None]]) -> dict[str, float]:
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main(models: list[str], plain_process: ProcessPoolExecutor) -> None:
    for model in models:
        cut, images = cut_and_images(model)
        jobs: dict[str, Callable[[], None]] = {
            f"plain {batch}": partial(run_in, plain_process, model, batch) for batch in (4, IMAGES)
        }
        for precision in PRECISIONS:
            engine = Engine(cut, Hardware("cpu", precision))
            matrix = torch.randn(MATRIX_SIDE, MATRIX_SIDE).to(getattr(torch, precision))
            jobs[precision] = partial(our_passes, engine, images)
            jobs[f"products {precision}"] = partial(products, engine, matrix)
        seconds = best_seconds(jobs)
        plain = IMAGES / min(seconds["plain 4"], seconds[f"plain {IMAGES}"])
        print(f"{cut.network.name}, layer {cut.layer.name}, plain: {plain:.1f} images/s")
        for precision in PRECISIONS:
            rate = IMAGES / seconds[precision]
            reached = rate * operations_per_image(cut) / 1e9
            operations = 4 * torch.get_num_threads() * 2 * MATRIX_SIDE**3
            peak = operations / seconds[f"products {precision}"] / 1e9
            print(
                f"  {precision}: {rate:.1f} images/s, {rate / plain:.2f}x plain; "
                f"{reached:.0f} of {peak:.0f} GFLOP/s ({reached / peak:.0%})",
                flush=True,
            )


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        main(sys.argv[1:] or MODELS, pool)
