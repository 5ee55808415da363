"""torchvision's models by name. Seeded weights in a local TORCH_HOME stand in for its downloads."""

from pathlib import Path

import pytest
import torch
import torchvision
from support import nets
from torch import nn

import extraction
from extraction import ExtractionError, Model
from extraction.data.decoding import decode
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.models.loading import load_cut, load_network
from extraction.settings import Hardware

WEIGHTS = torchvision.models.SqueezeNet1_1_Weights.IMAGENET1K_V1
NAME = "torchvision:squeezenet1_1.IMAGENET1K_V1"


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    module = nets.seeded(torchvision.models.squeezenet1_1)
    (tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(module.state_dict(), tmp_path / "hub" / "checkpoints" / Path(WEIGHTS.url).name)
    return module


@pytest.mark.parametrize(
    "name",
    [
        NAME,
        "torchvision:squeezenet1_1",
        "torchvision:squeezenet1_1.default",
        "SqueezeNet1_1_Weights.IMAGENET1K_V1",
        "squeezenet1_1",
    ],
)
def test_every_form_of_a_name_gives_the_same_network(downloaded, name):
    network = load_network(Model(name))
    images = torch.randn(1, 3, 64, 64)
    assert torch.equal(network.module(images), downloaded(images))
    assert (network.name, network.weights) == (NAME, NAME)
    assert network.labels.index_of("church") == WEIGHTS.meta["categories"].index("church")


def test_a_photo_reaches_the_network_as_torchvisions_own_transforms_give_it(
    downloaded, sample_photos, tmp_path
):
    engine = Engine(load_cut(Model(NAME)), Hardware("cpu", cache=tmp_path))
    [photo] = select([sample_photos / "moped" / "view-000.jpg"], 1, engine.cache).photos
    expected = WEIGHTS.transforms(resize_size=224)(decode(photo.path))
    torch.testing.assert_close(engine.load([photo])[0], expected)


@pytest.mark.filterwarnings("ignore:The label")
@pytest.mark.slow
def test_its_bundle_finds_the_network_again(downloaded, sample_photos, tmp_path):
    method, model = extraction.Ice(rank=2, patches=4), Model(NAME, input_size=96)
    made = extraction.fit(sample_photos / "moped", method, model, cache=tmp_path)
    explainer = extraction.Explainer(made, cache=tmp_path)
    content = explainer.explain(sample_photos / "moped" / "view-000.jpg").content
    assert (content["model"], len(content["concepts"])) == (NAME, 2)


@pytest.mark.parametrize(("architecture", "side"), [("googlenet", 224), ("inception_v3", 299)])
@pytest.mark.slow
def test_a_checkpoint_with_auxiliary_heads_runs_as_the_pretrained_model_would(
    tmp_path, architecture, side
):
    options = {"num_classes": 2, "transform_input": True, "init_weights": False}
    module = torchvision.models.get_model(architecture, aux_logits=True, **options).eval()
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):  # so that the image still matters at the end
            nn.init.kaiming_normal_(layer.weight)
    torch.save(module.state_dict(), tmp_path / "tuned.pth")
    name = f"torchvision:{architecture}"
    network = load_network(Model(name, weights=tmp_path / "tuned.pth", labels=["no", "yes"]))
    images = torch.randn(1, 3, 96, 96)
    assert torch.equal(network.module(images), module(images))
    assert (network.name, network.side) == (f"{name}-tuned", side)


def test_an_unknown_name_gets_the_nearest_ones():
    with pytest.raises(ExtractionError, match=r"no classifier 'resnet51'.*torchvision:resnet50"):
        load_network(Model("torchvision:resnet51"))


def test_weights_that_cannot_be_read_are_named_with_a_way_out(downloaded, tmp_path):
    (tmp_path / "hub" / "checkpoints" / Path(WEIGHTS.url).name).write_text("cut short")
    with pytest.raises(ExtractionError, match=r"(?s)Cannot load the weights of .*--weights"):
        load_network(Model(NAME))
