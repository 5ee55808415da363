"""The rewritten trunk, in batches, against the module as it is."""

import logging

import numpy as np
import pytest
import timm
import torch
from support import nets
from support.nets import DEVICES, engine_for
from torch import nn

from extraction import ExtractionError, Model, onednn
from extraction.inference.fused_layers import FusedConvolution
from extraction.inference.fusion import fast_trunk
from extraction.inference.precision import cpu_has_bfloat16
from extraction.models.loading import load_cut


def needs_onednn(dtype):
    supported = onednn.supports(torch.device("cpu"), dtype)
    return pytest.mark.skipif(not supported, reason=f"no oneDNN kernels for {dtype} on this CPU")


NO_BFLOAT16 = pytest.mark.skipif(not cpu_has_bfloat16(), reason="no native bfloat16 on this CPU")


def plain_activations(cut, images):
    outputs = []
    layer = cut.network.module.get_submodule(cut.layer.name)
    with layer.register_forward_hook(lambda _, __, output: outputs.append(output.clone())):
        cut.network.module(images)
    return outputs[-1]


def relative_error(engine, count=5):
    images = torch.randn(count, 3, engine.network.side, engine.network.side)
    expected = plain_activations(engine.cut, images)
    [ours] = engine.workers.map(engine.grids, [images.to(engine.device)])
    return (torch.from_numpy(ours) - expected).norm() / expected.norm()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("architecture", "side", "layer"),
    [
        ("resnet50", 64, "layer4"),
        ("vgg11", 64, "features.19"),
        ("inception_v3", 107, "Mixed_7c"),
        ("densenet121", 64, "features"),
        ("mobilenetv2_050", 64, "bn2"),
        ("regnety_002", 64, "s4"),
        ("mobilenetv3_small_050", 64, "blocks"),
    ],
)
@pytest.mark.slow
def test_the_rewritten_network_computes_the_default_layer(
    architecture, side, layer, device, caplog
):
    module = nets.seeded(lambda: timm.create_model(architecture, num_classes=3))
    engine = engine_for(module, side=side, device=device)
    assert engine.cut.layer.name == layer
    assert relative_error(engine) < 1e-4
    assert "unfused" not in caplog.text


@pytest.mark.parametrize(
    "on_onednn", [pytest.param(True, marks=needs_onednn(torch.float32)), False]
)
def test_batch_norms_sums_and_relus_fold_into_the_convolutions(on_onednn, monkeypatch):
    if not on_onednn:  # the path that a GPU takes
        monkeypatch.setattr(onednn, "supports", lambda device, dtype: False)
    cut = load_cut(Model(nets.seeded(), input_size=64))
    trunk = fast_trunk(cut, torch.device("cpu"), torch.float32)
    steps = [step for step in trunk.modules() if isinstance(step, FusedConvolution)]
    assert [(type(step), step.onednn) for step in steps] == [(FusedConvolution, on_onednn)] * 3
    images = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(trunk(images), plain_activations(cut, images))


@pytest.mark.parametrize("layer", ["stem", "stem.2", "relu"])
def test_any_layer_can_be_read_and_a_reused_module_gives_its_last_output(layer):
    assert relative_error(engine_for(nets.seeded(), layer)) < 1e-5


def test_a_relu_called_as_a_function_makes_a_layer(caplog):
    module, images = nets.seeded(nets.Functional), torch.randn(2, 3, 64, 64)
    engine = engine_for(module)
    assert [layer.name for layer in engine.network.layers if layer.non_negative] == [
        "first+relu",
        "second+relu",
    ]
    expected = module.second(module.first(images).relu()).relu().detach()
    np.testing.assert_allclose(engine.grids(images), expected, atol=1e-5)
    assert "unfused" not in caplog.text


def test_a_residual_that_is_read_again_is_not_overwritten():
    assert relative_error(engine_for(nets.seeded(nets.SharedResidual), "relu")) < 1e-5


@pytest.mark.parametrize("kind", [nets.Untraceable, nets.Aliasing])
def test_a_network_that_cannot_be_rewritten_runs_as_it_is(kind, caplog):
    with caplog.at_level(logging.WARNING):
        assert relative_error(engine_for(nets.seeded(kind), "relu")) < 1e-5
    assert "runs unfused" in caplog.text


@pytest.mark.parametrize(
    "device",
    [
        pytest.param("cpu", marks=needs_onednn(torch.bfloat16)),
        pytest.param("cuda", marks=nets.NO_GPU),
    ],
)
def test_bfloat16_is_near_but_not_equal(device):
    engine = engine_for(nets.seeded(), device=device, precision="bfloat16")
    assert 1e-4 < relative_error(engine) < 2e-2


@NO_BFLOAT16
def test_a_measured_network_gets_bfloat16_by_default():
    assert engine_for("resnet18", precision="auto").precision == "bfloat16"


@NO_BFLOAT16
def test_an_unmeasured_network_gets_float32_by_default():
    assert engine_for(nets.seeded(), precision="auto").precision == "float32"


@pytest.mark.parametrize(
    "precision", ["float32", pytest.param("bfloat16", marks=needs_onednn(torch.bfloat16))]
)
@pytest.mark.slow
def test_an_images_result_does_not_depend_on_its_batch(precision):
    engine = engine_for(nets.seeded(lambda: timm.create_model("resnet50")), precision=precision)
    images = torch.randn(7, 3, 64, 64)
    alone = np.concatenate([engine.pooled(image[None]) for image in images])
    assert np.array_equal(engine.pooled(images), alone)


class SmallMemory(nets.Residual):
    limit = 1

    def forward(self, images):
        if len(images) > self.limit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return super().forward(images)


def test_running_out_of_memory_halves_the_batch_until_it_fits(monkeypatch):
    engine = engine_for(nets.seeded(SmallMemory))
    assert relative_error(engine, count=1) < 1e-5
    assert (engine.trunk.batch_size, len(engine.pooled(torch.randn(5, 3, 64, 64)))) == (1, 5)
    monkeypatch.setattr(SmallMemory, "limit", 0)
    with pytest.raises(ExtractionError, match="too little free memory"):
        engine.pooled(torch.randn(1, 3, 64, 64))


def test_negative_activations_that_the_probe_missed_are_refused():
    class Shifted(nn.Module):
        def forward(self, x):
            return x + 50

    module = nn.Sequential(nn.Conv2d(3, 4, 3), Shifted(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    with pytest.raises(ExtractionError, match="negative"):
        engine_for(module).pooled(1000 * torch.randn(1, 3, 64, 64))


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cuda:99"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(ExtractionError, match=device):
        engine_for(nets.seeded(), device=device)
