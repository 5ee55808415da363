"""Logits and probabilities from whatever a network returns."""

from collections import namedtuple
from types import SimpleNamespace

import pytest
import timm
import torch
from support.nets import head_of
from torch import nn

from extraction import ExtractionError, Model
from extraction.inference.engine import Engine
from extraction.inference.head import LinearHead
from extraction.models.loading import load_cut
from extraction.settings import Hardware

Outputs = namedtuple("Outputs", "aux_logits logits")


class Ending(nn.Module):
    """`end` makes the output from the logits, the pooled features and the maps."""

    def __init__(self, end, outputs=3, channels=3):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(channels, 8, 4, 4), nn.ReLU())
        self.fc, self.end = nn.Linear(8, outputs), end
        self.fc.weight.data *= 20

    def logits(self, images):
        return self.fc(self.body(images).mean((2, 3)))

    def forward(self, images):
        maps = self.body(images)
        features = maps.mean((2, 3))
        return self.end(self.fc(features), features, maps)


def opened(module, labels=None, **options):
    cut = load_cut(Model(module, labels=labels, input_size=32, **options))
    return Engine(cut, Hardware("cpu", "float32"))


def logits_and_probabilities(engine, images):
    logits = head_of(engine).logits(engine.trunk.activations(images))
    return logits, engine.network.readout.probabilities(logits)


@pytest.mark.parametrize(
    "end",
    [
        lambda z, features, maps: (z, maps),
        lambda z, features, maps: [features, z],
        lambda z, features, maps: {"features": features, "out": z},
        lambda z, features, maps: {"a": {"logits": z}, "loss": z.sum()},
        lambda z, features, maps: Outputs(2 * z, z),
        lambda z, features, maps: (z.softmax(1), z),
        lambda z, features, maps: z[:, :, None, None],
        lambda z, features, maps: SimpleNamespace(logits=z),
        lambda z, features, maps: z.softmax(1),
        lambda z, features, maps: z.softmax(1, dtype=torch.float64),
        lambda z, features, maps: nn.functional.log_softmax(z, dim=1),
        lambda z, features, maps: torch.log_softmax(z, 1).exp(),
    ],
)
def test_the_true_logits_are_found(end):
    module, images = Ending(end), torch.randn(4, 3, 32, 32)
    engine = opened(module)
    logits, probabilities = logits_and_probabilities(engine, images)
    assert isinstance(head_of(engine), LinearHead)
    torch.testing.assert_close(logits, module.logits(images), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(probabilities, module.logits(images).softmax(1), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "end",
    [
        lambda z, *_: z.sigmoid(),
        lambda z, *_: 1 / (1 + (-z).exp()),
        lambda z, *_: z.exp() / z.exp().sum(1, keepdim=True),
        lambda z, *_: (z.softmax(1) + (z / 2).softmax(1)) / 2,
        lambda z, *_: torch.stack([z.sigmoid(), (z / 2).sigmoid()]).mean(0),
        lambda z, *_: z.softmax(1)[:, :2],
        lambda z, *_: 1 - z[:, :1].sigmoid(),
        lambda z, features, maps: (maps[:, :3] - 1).sigmoid().amax((2, 3)),
    ],
)
def test_other_probabilities_are_reported_as_the_network_gives_them(end):
    module, images = Ending(end), torch.randn(4, 3, 32, 32)
    _, probabilities = logits_and_probabilities(opened(module), images)
    expected = module(images)
    torch.testing.assert_close(probabilities[:, -expected.shape[1] :], expected, atol=1e-4, rtol=0)


def test_a_softmax_that_is_sure_of_the_probe_is_not_taken_for_sigmoids():
    module = Ending(lambda z, *_: z.softmax(1), outputs=2)
    module.fc.bias.data = torch.tensor([60.0, -60.0])
    assert not opened(module).network.readout.independent


def test_two_labels_on_one_line_do_not_share_a_sign():
    with pytest.raises(ExtractionError, match="may be two"):
        opened(Ending(lambda z, *_: z, outputs=1), ["cat,dog"])


@pytest.mark.parametrize(
    "end",
    [
        lambda z, *_: z,
        lambda z, *_: z.squeeze(),
        lambda z, *_: torch.sigmoid(z)[:, 0],
        lambda z, *_: nn.functional.logsigmoid(z),
    ],
)
@pytest.mark.parametrize(
    ("labels", "names", "positive"),
    [
        (["daisy"], ["daisy", "not daisy"], 0),
        (["church", "daisy"], ["church", "daisy"], 1),
        (None, ["0", "1"], 1),
    ],
)
def test_one_logit_stands_for_two_classes_with_opposite_signs(end, labels, names, positive):
    module, images = Ending(end, outputs=1), torch.randn(4, 3, 32, 32)
    engine = opened(module, labels)
    logits, probabilities = logits_and_probabilities(engine, images)
    true = module.logits(images)[:, 0]
    assert list(engine.network.labels.names) == names
    torch.testing.assert_close(logits[:, positive], true, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(probabilities[:, positive], true.sigmoid(), atol=1e-4, rtol=0)
    torch.testing.assert_close(
        probabilities[:, 1 - positive], 1 - true.sigmoid(), atol=1e-4, rtol=0
    )


def test_two_heads_are_told_apart_by_the_labels_or_else_refused():
    module = Ending(lambda z, *_: (z[:, :2], z[:, 2:]), outputs=5)
    assert opened(module, ["a", "b", "c"]).network.readout.name == "output[1]"
    with pytest.raises(ExtractionError, match=r"output\[0\] \(2 numbers\), output\[1\] \(3"):
        opened(module)


def test_a_grey_network_gets_the_photos_luminance():
    engine = opened(Ending(lambda z, *_: z, channels=1), mean=[0.5], std=[0.25])
    green = torch.tensor([0, 255, 0], dtype=torch.uint8).expand(1, 32, 32, 3).numpy()
    images = engine.normalise(green.copy())
    assert images.shape == (1, 1, 32, 32)
    assert images.unique().item() == pytest.approx((0.587 - 0.5) / 0.25, abs=1e-3)
    assert head_of(engine).logits(engine.trunk.activations(images)).shape == (1, 3)


def headless_resnet():
    network = timm.create_model("resnet10t")
    network.fc = nn.Identity()
    return network


@pytest.mark.parametrize(
    ("build", "layer"),
    [
        (lambda: timm.create_model("vit_tiny_patch16_224", num_classes=0, depth=2), "norm"),
        (headless_resnet, "layer4"),
        (lambda: Ending(lambda z, features, maps: maps), "body"),
    ],
)
def test_an_encoder_has_a_default_layer_and_says_that_it_has_no_logits(build, layer):
    engine = Engine(load_cut(Model(build(), input_size=64)), Hardware("cpu"))
    assert (engine.cut.layer.name, engine.network.labels.index_of("anything")) == (layer, None)
    with pytest.raises(ExtractionError, match="an encoder without a head"):
        head_of(engine)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Ending(lambda z, *_: z, channels=4), "images of 4 channels"),
        (lambda: Ending(lambda z, *_: z * torch.nan), "not numbers"),
        (lambda: Ending(lambda z, *_: 100 * z.softmax(1)), "no probabilities"),
        (lambda: nn.Sequential(nn.Flatten(), nn.Linear(3072, 2)), "gives feature maps"),
        (lambda: nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(9, 2)), "input-size"),
        (lambda: "best.onnx", "is a file, and --model takes the architecture"),
    ],
)
def test_anything_else_gets_one_sentence(build, message):
    with pytest.raises(ExtractionError, match=message) as raised:
        opened(build())
    assert "\n" not in str(raised.value)
