"""Each kind of network, cut at its default layer."""

import pytest
import timm
import torch
import torchvision
from support import nets, planted
from support.nets import engine_for, head_of, random_activations
from torch import nn

from extraction import ExtractionError, Model
from extraction.attribution.sobol import Sobol
from extraction.attribution.visual_tcav import integrated_gradients
from extraction.attribution.weights import Weights
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.dictionaries import semi_nmf
from extraction.dictionaries.nmf import Nmf
from extraction.metrics import faith
from extraction.models.loading import load_cut

SIDE, CELLS, CHANNELS = 32, 4, 6


def timm_model(name, **options):
    return lambda: timm.create_model(name, num_classes=5, **options)


def torchvisions_vit():
    network = torchvision.models.VisionTransformer(64, 16, 2, 2, 24, 48, num_classes=5)
    nn.init.normal_(network.heads.head.weight)
    return network


class TokensFirst(nn.Module):
    """As CLIP lays them out, and with blocks that return tuples, as Hugging Face's do."""

    class Block(nn.TransformerEncoderLayer):
        def forward(self, tokens):
            return super().forward(tokens), None

    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Conv2d(3, 8, 16, 16), nn.Linear(8, 5)
        self.first, self.second = self.Block(8, 2, 16), self.Block(8, 2, 16)

    def forward(self, images):
        patches = self.embed(images).flatten(2).permute(2, 0, 1)
        tokens = torch.cat([patches.new_ones(1, len(images), 8), patches])
        return {"logits": self.head(self.second(self.first(tokens)[0])[0][0])}


SMALL = {"img_size": 64, "depth": 3}
NETWORKS = {
    "vit": (timm_model("vit_small_patch16_224", **SMALL), 64, "blocks.1", (384, 4, 4), 1),
    "distilled": (
        timm_model("deit_tiny_distilled_patch16_224", **SMALL),
        64,
        "blocks.1",
        (192, 4, 4),
        2,
    ),
    "pooled vit": (
        timm_model("vit_tiny_patch16_224", global_pool="avg", **SMALL),
        64,
        "blocks",
        (192, 4, 4),
        1,
    ),
    "swin": (
        timm_model("swin_tiny_patch4_window7_224", depths=(2, 2, 2, 2), embed_dim=24),
        224,
        "norm",
        (192, 7, 7),
        0,
    ),
    "convnext": (
        timm_model("convnext_tiny", depths=(1, 1, 1, 1), ls_init_value=1),
        96,
        "stages",
        (768, 3, 3),
        0,
    ),
    "efficientnet": (
        timm_model("efficientnet_b0"),
        96,
        "bn2",
        (1280, 3, 3),
        0,
    ),
    "torchvision's vit": (torchvisions_vit, 64, "encoder.layers.encoder_layer_0", (24, 4, 4), 1),
    "tokens first": (TokensFirst, 64, "first", (8, 4, 4), 1),
}


@pytest.mark.parametrize("kind", NETWORKS)
def test_the_halves_give_the_networks_logits_and_removing_a_concept_moves_them(kind):
    build, side, layer, shape, tokens = NETWORKS[kind]
    engine = engine_for(nets.seeded(build), side=side)
    cut, head = engine.cut, head_of(engine)
    assert (cut.layer.name, cut.grid_shape, cut.token_count, cut.is_signed) == (
        layer,
        shape,
        tokens,
        True,
    )

    images, activations = random_activations(engine)
    output = engine.network.module(images)
    expected = output["logits"] if isinstance(output, dict) else output
    torch.testing.assert_close(head.logits(activations), expected, rtol=1e-3, atol=1e-4)

    rows = activations.grid.permute(0, 2, 3, 1).flatten(0, 2)
    [factors] = semi_nmf.factorize(rows, [3], seed=0)
    concepts = semi_nmf.SemiNmf(factors.directions)
    first_alone = concepts.encode_grid(activations.grid) * torch.tensor([1, 0, 0])[:, None, None]
    without = activations.with_grid(activations.grid - concepts.decode_grid(first_alone))
    assert (head.logits(without) - expected).norm() > 1e-3 * expected.norm()


def test_the_grid_of_tokens_lies_as_the_image_does():
    engine = engine_for(planted.transformer(), side=planted.SIDE)
    images = torch.zeros(2, 3, 96, 96)
    images[1, :, 24:48, 72:96] = 3
    before, after = engine.trunk.activations(images).grid
    assert divmod(int((after - before).norm(dim=0).argmax()), 4) == (1, 3)


def test_a_layer_whose_patches_cannot_move_the_logits_says_which_can():
    engine = engine_for(planted.transformer(), "norm", side=planted.SIDE)
    with pytest.raises(ExtractionError, match=r"only the class token.*Layer blocks\.0 will do"):
        head_of(engine)


def test_tokens_in_another_order_than_the_images_are_refused():
    class Reversed(nn.Module):
        def forward(self, maps):
            return maps.flatten(2).transpose(1, 2).flip(1)

    module = nn.Sequential(nn.Conv2d(3, 6, 8, 8), Reversed(), nn.Flatten(), nn.Linear(96, 2))
    with pytest.raises(ExtractionError, match="do not lie row by row"):
        load_cut(Model(module, "1", input_size=32))
    assert load_cut(Model(module, input_size=32)).layer.name == "0"


def test_a_timm_transformer_takes_another_input_size():
    module = timm.create_model("vit_tiny_patch16_224", depth=2)
    assert load_cut(Model(module, input_size=96)).grid_shape == (192, 6, 6)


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


@pytest.fixture
def engine(tmp_path):
    return engine_for(nets.seeded(TokenNetwork), "tokens", SIDE, cache=tmp_path)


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
