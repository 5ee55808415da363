"""How many of their 50 best crops our CRAFT concepts share with craft-xai's, matched one to one.

Needs `pip install --no-deps craft-xai==0.0.3`, unless --peer-output is given.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from craft_peer import craft_xai
from PIL import Image
from scipy.optimize import linear_sum_assignment
from torchvision import transforms

import extraction
from extraction.bundle import Patch
from extraction.models.hooks import UpToLayer
from extraction.models.loading import load_cut

PHOTOS, BEST, CROP, STRIDE = 100, 50, 64, 51
Crop = tuple[str, int, int]  # file name, grid row, grid column
Concepts = list[set[Crop]]


def run_peer(paths: list[Path], model: str) -> Concepts:
    cut = load_cut(extraction.Model(model))
    side, preprocessing = cut.network.side, cut.network.preprocessing
    transform = transforms.Compose(
        [
            transforms.Resize(side),
            transforms.CenterCrop(side),
            transforms.ToTensor(),
            transforms.Normalize(preprocessing.mean, preprocessing.std),
        ]
    )
    images = torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])
    _, coefficients, _ = craft_xai(UpToLayer(cut.network.module, cut.layer), None).fit(images)
    grid = range((side - CROP) // STRIDE + 1)
    crops = [(path.name, row, column) for path in paths for row in grid for column in grid]
    return [{crops[index] for index in np.argsort(-column)[:BEST]} for column in coefficients.T]


def read_peer(output: Path) -> Concepts:
    return [set(map(tuple, concept)) for concept in json.loads(output.read_text())["concepts"]]


def run_ours(paths: list[Path], model: str, precision: str) -> Concepts:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        for path in paths:
            Path(folder, path.name).symlink_to(path.resolve())
        label = paths[0].parent.name
        bundle = extraction.fit(
            folder, "craft", model, label=label, precision=precision, cache=cache
        )
    side = bundle.manifest.run["input"]["side"]

    def crop_of(patch: Patch) -> Crop:
        name, (left, top, _, _) = Path(patch.source).name, patch.box
        with Image.open(paths[0].with_name(name)) as photo:
            short = min(photo.size)
            offsets = (top - (photo.height - short) / 2, left - (photo.width - short) / 2)
        row, column = (round(offset * side / short / STRIDE) for offset in offsets)
        return name, row, column

    return [{crop_of(patch) for patch in concept.patches} for concept in bundle.concepts]


def shared_percent(ours: Concepts, theirs: Concepts) -> float:
    common = np.array([[len(first & second) for second in theirs] for first in ours])
    return float(100 * common[linear_sum_assignment(common, maximize=True)].mean() / BEST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="the folder of one class")
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--precisions", nargs="+", default=["float32", "bfloat16"])
    parser.add_argument(
        "--peer-output", type=Path, help="what peer_craft.py printed for 100 photos"
    )
    options = parser.parse_args()
    paths = sorted(options.photos.iterdir())[:PHOTOS]
    if options.peer_output:
        theirs = read_peer(options.peer_output)
    else:
        theirs = run_peer(paths, options.model)
    for precision in options.precisions:
        percent = shared_percent(run_ours(paths, options.model, precision), theirs)
        print(f"{options.model}, {options.photos.name}, {precision}: {percent:.1f}%", flush=True)


if __name__ == "__main__":
    main()
