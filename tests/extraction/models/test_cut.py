"""A kind of network is one `Cut`: here, one with a class token beside its grid."""

import warnings

import pytest
import torch
from support import nets
from support.nets import head_of
from torch import nn

import extraction
from extraction import Model
from extraction.attribution.sobol import Sobol
from extraction.attribution.visual_tcav import integrated_gradients
from extraction.attribution.weights import Weights
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.dictionaries.nmf import Nmf
from extraction.inference.engine import Engine
from extraction.metrics import faith
from extraction.models.activations import Activations
from extraction.models.cut import Cut
from extraction.models.layers import Layer
from extraction.models.loading import load_network
from extraction.pipeline.extract.fitting import Fit, FitRequest
from extraction.settings import Hardware, Sampling

SIDE, CELLS, CHANNELS = 32, 4, 6


class Tokens(nn.Module):
    """Images to (n, 1 + positions, d): a class token, and then the patches' tokens."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Conv2d(3, CHANNELS, SIDE // CELLS, SIDE // CELLS)

    def forward(self, images):
        patches = self.embed(images).relu().flatten(2).transpose(1, 2)
        return torch.cat([patches.amax(1, keepdim=True), patches], 1)


class TokenNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.head = Tokens(), nn.Linear(CHANNELS, 3)
        self.head.weight.data.abs_()

    def forward(self, images):
        tokens = self.tokens(images)
        return self.head(tokens[:, 0] * (1 + tokens[:, 1:].mean(1)))


class TokenCut(Cut):
    grid_shape = (CHANNELS, CELLS, CELLS)
    token_count = 1

    def to_activations(self, output):
        grid = output[:, 1:].transpose(1, 2).unflatten(2, (CELLS, CELLS))
        return Activations(grid, output[:, :1])

    def to_output(self, activations):
        return torch.cat([activations.tokens, activations.grid.flatten(2).transpose(1, 2)], 1)


@pytest.fixture
def engine(tmp_path):
    network = load_network(Model(nets.seeded(TokenNetwork), input_size=SIDE))
    layer = Layer("tokens", (1 + CELLS**2, CHANNELS), non_negative=True, calls=1)
    network.layers.append(layer)
    return Engine(TokenCut(network, layer), Hardware("cpu", "float32", tmp_path))


@pytest.fixture
def mopeds(engine, sample_photos):
    return select(list_files(sample_photos / "moped"), 6, engine.cache).photos


def test_its_halves_give_the_networks_logits_also_from_the_cache(engine, mopeds):
    expected = engine.network.module(engine.load(mopeds))
    for _ in range(2):
        [activations] = engine.activations(mopeds)
        torch.testing.assert_close(head_of(engine).logits(activations), expected)


def test_measures_change_the_grid_and_keep_each_photos_tokens(engine, mopeds):
    head, every_channel = head_of(engine), Nmf(torch.eye(CHANNELS))
    [activations] = engine.activations(mopeds)
    # Given a photo's class token, its logit is linear in the mean of its grid.
    slopes = activations.tokens[:, 0] * engine.network.module.head.weight[2]
    parts = slopes * activations.grid.mean((2, 3))

    weights = Weights(head, every_channel, list(range(CHANNELS))).attribute(activations, [2])
    torch.testing.assert_close(weights.local[..., 0], parts)
    sobol = Sobol(head, every_channel, list(range(CHANNELS)), 0).attribute(activations, [2])
    shares = parts**2 / (parts**2).sum(1, keepdim=True)
    torch.testing.assert_close(sobol.local[..., 0], shares, atol=0.03, rtol=0)
    last = activations.split(1)[-1]
    torch.testing.assert_close(integrated_gradients(head, last, [2])[0].sum((1, 2)), parts[-1])
    [half] = faith.faith_of(head, [activations], [Nmf(torch.eye(CHANNELS)[:, :3])], 2, seed=0)
    assert half.fidelity == pytest.approx((parts[:, :3].sum() / parts.sum()).item(), abs=1e-4)


@pytest.mark.filterwarnings("ignore:The label")
def test_a_method_fits_on_it_unchanged(engine, sample_photos):
    request = FitRequest(sample_photos / "moped", 2, extraction.Ice(2, patches=4), Sampling(), ())
    made = Fit(request, engine, warnings.warn).run()
    assert made.manifest.layer == "tokens"
    assert [concept.weight > 0 for concept in made.concepts] == [True, True]
