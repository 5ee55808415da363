"""Small networks with seeded random weights. Commands load this file as `nets.py:FUNCTION`."""

import pytest
import torch
from torch import nn

from extraction import Model
from extraction.inference.engine import Engine
from extraction.inference.head import build_head
from extraction.models.loading import load_cut
from extraction.settings import Hardware

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 4, 1), nn.BatchNorm2d(16), nn.ReLU())
        self.down = nn.Conv2d(16, 48, 3, 2, 1)
        self.conv = nn.Conv2d(48, 48, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(48)
        self.relu = nn.ReLU(inplace=True)
        self.head = nn.Linear(48, 3)

    def forward(self, images):
        x = self.relu(self.down(self.stem(images)))
        x = self.relu(self.norm(self.conv(x)) + x)
        return self.head(x.mean((2, 3)))


class Untraceable(Residual):
    def forward(self, images):
        if images.abs().max() > 1000:
            images = images / 255
        return super().forward(images)


class Aliasing(Residual):
    """Its trace is wrong: fx records `+=` as a plain sum, which leaves the alias unchanged."""

    def forward(self, images):
        x = self.down(self.stem(images))
        alias = x
        x += 1
        return self.head(self.relu(self.conv(alias)).mean((2, 3)))


class SharedResidual(Residual):
    """Its residual is read again after the sum."""

    def __init__(self):
        super().__init__()
        self.branch, self.late = nn.Conv2d(48, 48, 1), nn.Conv2d(48, 48, 1)

    def forward(self, images):
        x = self.down(self.stem(images))
        y = self.conv(self.branch(x)) + x
        return self.head(self.relu(self.late(x) + y).mean((2, 3)))


class Functional(nn.Module):
    """In the style of the tutorials, and with a number that is not in its state dict."""

    def __init__(self, shift=0.0):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 8, 3, 2), nn.Conv2d(8, 12, 3)
        self.shift = shift

    def forward(self, images):
        x = self.first(images + self.shift).relu()
        return nn.functional.relu(nn.functional.max_pool2d(self.second(x), 2)).mean((2, 3))


class Dense(nn.Module):
    """A head that reads positions through a convolution as large as its input, like VGG's."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 10, 8, 8), nn.ReLU())
        self.head = nn.Sequential(
            *(nn.MaxPool2d(2), nn.Conv2d(10, 32, 4), nn.ReLU(inplace=True)),
            *(nn.Flatten(), nn.Linear(32, 3)),
        )

    def forward(self, images):
        return self.head(self.features(images))


def seeded(kind=Residual, seed=0):
    torch.manual_seed(seed)
    module = kind()
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_(0, 0.2)
            norm.running_var.uniform_(0.5, 2)
            norm.bias.data.normal_(0, 0.2)
    return module.eval()


def engine_for(module, layer=None, side=64, device="cpu", precision="float32", cache=None):
    cut = load_cut(Model(module, layer, input_size=side))
    return Engine(cut, Hardware(device, precision, cache))


def head_of(engine):
    return build_head(engine.cut, engine.device)


def random_activations(engine, count=3):
    """Images of noise, and their activations."""
    images = torch.randn(count, 3, engine.side, engine.side)
    return images, engine.trunk.activations(images.to(engine.device))
