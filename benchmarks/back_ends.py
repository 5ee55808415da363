"""ResNet50's images a second on other back ends. Needs `pip install openvino onnxruntime onnx`."""

import io
import time
from collections.abc import Callable

import onnxruntime
import openvino
import timm
import torch
from torch import nn

from extraction import Model
from extraction.inference.engine import Engine
from extraction.models.loading import load_cut
from extraction.settings import Hardware

Run = Callable[[], object]
IMAGES = torch.randn(8, 3, 224, 224)
PASSES = 5  # over the images, in one run
ROUNDS = 4


def plain_trunk() -> nn.Module:
    return timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()


def on_conceptmatch(precision: str) -> Run:
    engine = Engine(load_cut(Model()), Hardware("cpu", precision))
    batches = IMAGES.split(engine.trunk.batch_size) * PASSES
    return lambda: list(engine.workers.map(engine.pooled, batches))


def on_torch_compile(precision: str) -> Run:
    layout = {"dtype": getattr(torch, precision), "memory_format": torch.channels_last}
    module = torch.compile(plain_trunk().to(**layout), options={"freezing": True})
    images = IMAGES.to(**layout)
    return lambda: [module(images) for _ in range(PASSES)]


def as_onnx() -> bytes:
    buffer = io.BytesIO()
    torch.onnx.export(plain_trunk(), (IMAGES,), buffer, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    return buffer.getvalue()


def on_openvino(precision: str) -> Run:
    core = openvino.Core()
    hint = {"INFERENCE_PRECISION_HINT": "f32" if precision == "float32" else "bf16"}
    model = core.compile_model(core.read_model(as_onnx()), "CPU", hint)
    return lambda: [model(IMAGES.numpy()) for _ in range(PASSES)]


def on_onnx_runtime(_precision: str) -> Run:
    session = onnxruntime.InferenceSession(as_onnx())
    return lambda: [session.run(None, {"x": IMAGES.numpy()}) for _ in range(PASSES)]


def compare(precision: str) -> None:
    """The back ends take turns, so that the machine's other load falls on all alike."""
    back_ends: dict[str, Callable[[str], Run]] = {
        "conceptmatch": on_conceptmatch,
        "torch.compile": on_torch_compile,
        "OpenVINO": on_openvino,
    }
    if precision == "float32":
        back_ends["ONNX Runtime"] = on_onnx_runtime
    runs, preparation = {}, {}
    for name, prepare in back_ends.items():
        start = time.perf_counter()
        runs[name] = prepare(precision)
        runs[name]()
        preparation[name] = time.perf_counter() - start
    best = dict.fromkeys(runs, 0.0)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            best[name] = max(best[name], PASSES * len(IMAGES) / (time.perf_counter() - start))
    for name, rate in best.items():
        print(f"{name}, {precision}: {rate:.0f} images/s after {preparation[name]:.0f} s")


if __name__ == "__main__":
    with torch.no_grad():
        compare("float32")
        compare("bfloat16")
