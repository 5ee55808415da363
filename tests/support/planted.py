"""A world whose truth is known: photos of coloured squares, and a network that rewards red."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timm.models.vision_transformer import VisionTransformer
from torch import nn

from extraction import bundle, cli

SIDE, SQUARE = 96, 24
CLASSES = ("apple", "leaf", "sea")  # rewarded for red, green and blue

SMALL_SETTINGS = (
    *("--ranks", 3, 3, "--craft-rank", 3, "--ice-rank", 3, "--craft-crop", 16),
    *("--peaks-concepts", 3, "--peaks-spare", 1, "--peaks-crop", 40),
    *("--channels-count", 3, "--random-concepts", 3, "--ace-photos", 16, "--ace-clusters", 4),
)


class Colours(nn.Module):
    def __init__(self, hidden=False):
        super().__init__()
        self.conv, self.relu = nn.Conv2d(3, 12, 8, 8), nn.ReLU()
        self.head = nn.Sequential(nn.Linear(12, 3), nn.Softplus() if hidden else nn.Identity())
        colour = torch.arange(12) % 3
        contrast = 1.5 * torch.eye(3)[colour] - 0.5
        self.conv.weight.data = contrast[..., None, None].repeat(1, 1, 8, 8) / 64
        self.conv.bias.data = -0.5 - torch.arange(12) // 3 * 0.2
        self.head[0].weight.data = 0.5 + 10 * torch.eye(3)[:, colour]
        self.head[0].bias.data.zero_()

    def forward(self, images):
        return self.head(self.relu(self.conv(images)).mean((2, 3)))


def bent():
    return Colours(hidden=True)


def transformer():
    """A small ViT with seeded weights, whose head reads the class token."""
    torch.manual_seed(0)
    options = {"embed_dim": 12, "depth": 2, "num_heads": 2, "num_classes": 3}
    network = VisionTransformer(SIDE, SQUARE, **options)
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=0.2)
    return network


def photo(rng, strengths):
    """One square of each colour, in cells of their own, on noisy grey. Also returns the cells."""
    pixels = rng.normal(118, 4, (SIDE, SIDE, 3))
    cells = [divmod(cell, 4) for cell in rng.choice(16, 3, replace=False)]
    for colour, ((row, column), strength) in enumerate(zip(cells, strengths, strict=True)):
        square = pixels[row * SQUARE :, column * SQUARE :][:SQUARE, :SQUARE]
        square += 120 * strength * rng.uniform(0.7, 1) * (2 * np.eye(3)[colour] - 1)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), cells


def write_photos(folder, count=60):
    rng = np.random.default_rng(0)
    for name, strengths in (("apple", (1, 0.7, 0.7)), ("sea", (0, 0, 0.3))):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            photo(rng, strengths)[0].save(folder / name / f"{number}.png")


class Viewing(Colours):
    """Flattens with `view`, as hand-written networks often do, before and after its layer."""

    def forward(self, images):
        flat = self.conv(images).view(images.size(0), -1)
        features = self.relu(flat.view(images.size(0), 12, images.size(2) // 8, -1))
        pooled = features.view(features.size(0), -1).view(features.size(0), 12, -1).mean(2)
        return self.head(pooled).relu()


class UntraceableViewing(Viewing):
    def forward(self, images):
        return super().forward(images if images.sum() < torch.inf else images * 0)


@dataclass
class World:
    """Runs the commands on the photos in `folder`, with one of the networks above."""

    folder: Path
    factory: str = "Colours"

    def run(self, *arguments, model=True):
        options = ["--cache", self.folder / "cache"]
        if model:
            options += ["--model", f"{__file__}:{self.factory}", "--model-name", "net"]
            options += ["--labels", self.folder / "labels.txt", "--input-size", SIDE]
        return cli.main(list(map(str, [*arguments, *options])))

    def extract(self, out, *more):
        chosen = ("--classes", "apple", "--method", "abc", "craft", "ice", "--patches", 12)
        assert not self.run(
            "extract", self.folder / "photos", "--out", out, *SMALL_SETTINGS, *chosen, *more
        )
        return out / "net" / "apple"

    def directions_file(self):
        """The channels of red, of green and of blue, as three directions."""
        np.save(self.folder / "colours.npy", np.eye(3)[:, np.arange(12) % 3])
        return self.folder / "colours.npy"

    def evaluate(self, bundles, out, *more, status=0):
        options = ("--photos", self.folder / "photos", "--out", out, "--questions", 20)
        assert self.run("evaluate", bundles, *options, *more) == status
        return json.loads((out / "results.json").read_text())


def colour_of(folder, name):
    """The strongest colour in the patches of a bundle's concept."""
    loaded = bundle.load(folder)
    [concept] = [concept for concept in loaded.concepts if concept.name == name]
    patches = [Image.open(io.BytesIO(loaded.files[patch.file])) for patch in concept.patches]
    means = [np.mean(patch, (0, 1)) for patch in patches]
    return ("red", "green", "blue")[np.mean(means, 0).argmax()]
