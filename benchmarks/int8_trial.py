"""CRAFT with ResNet50 in int8: its speed beside the default, and its agreement with craft-xai.

python benchmarks/int8_trial.py PHOTOS_OF_ONE_CLASS [WHAT_peer_craft.py_PRINTED]

It gets the kindest setting: weights scaled by channel, the first convolution in float32, and
ranges that are calibrated on crops of the very photos that it will see.
"""

import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import timm
import torch
from craft_agreement import CROP, PHOTOS, read_peer, run_ours, run_peer, shared_percent
from torch import Tensor, nn
from torch.ao.quantization import QConfigMapping, get_default_qconfig
from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx
from torchvision.transforms import RandomCrop, Resize

from extraction import Model
from extraction.data.selection import select
from extraction.inference import trunk
from extraction.inference.engine import Engine
from extraction.models.loading import load_cut
from extraction.settings import Hardware

ROUNDS = 3


def int8_trunk(crops: Tensor) -> nn.Module:
    torch.backends.quantized.engine = "onednn"
    module: Any = timm.create_model("resnet50.tv_in1k", pretrained=True).eval()
    stem = nn.Sequential(module.conv1, module.bn1, module.act1, module.maxpool)
    layers = nn.Sequential(module.layer1, module.layer2, module.layer3, module.layer4)
    mapping = QConfigMapping().set_global(get_default_qconfig("onednn"))
    observed = prepare_fx(layers, mapping, (stem(crops[:1]),))
    for batch in crops.split(10):
        observed(stem(batch))
    return nn.Sequential(stem, convert_fx(observed))


def images_per_second(engine: Engine, crops: Tensor) -> float:
    start = time.perf_counter()
    list(engine.workers.map(engine.pooled, crops.split(engine.trunk.batch_size)))
    return len(crops) / (time.perf_counter() - start)


@torch.no_grad()
def main(photos: str, peer_output: str | None = None) -> None:
    torch.manual_seed(0)
    paths = sorted(Path(photos).iterdir())[:PHOTOS]
    theirs = read_peer(Path(peer_output)) if peer_output else run_peer(paths, "resnet50")
    cut = load_cut(Model())
    default = Engine(cut, Hardware("cpu"))
    engines = {default.precision: default}
    images = default.load(select(paths, PHOTOS, default.cache).photos)
    crops = Resize(cut.network.side)(torch.stack([RandomCrop(CROP)(image) for image in images]))
    with patch.object(trunk, "fast_trunk", return_value=int8_trunk(crops)):
        engines["int8"] = Engine(cut, Hardware("cpu", "float32"))
        ours = run_ours(paths, "resnet50", "float32")
    print(f"int8 shares {shared_percent(ours, theirs):.1f}% with craft-xai")
    for name, engine in engines.items():
        print(
            f"{name}: {max(images_per_second(engine, crops) for _ in range(ROUNDS)):.0f} images/s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
