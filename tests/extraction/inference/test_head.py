import pytest
import timm
import torch
from support import nets
from support.nets import DEVICES, engine_for, head_of, random_activations

from extraction import ExtractionError
from extraction.inference.head import GeneralHead, LinearHead


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kind", "layer", "expected"),
    [
        (nets.Residual, None, LinearHead),
        (nets.Residual, "stem", GeneralHead),
        (nets.Untraceable, "stem", GeneralHead),
        (nets.Untraceable, None, LinearHead),
        (nets.Functional, None, GeneralHead),
        (nets.Dense, "features", GeneralHead),
        (lambda: timm.create_model("densenet121"), "features.transition3.norm", GeneralHead),
        (lambda: timm.create_model("mobilenetv2_050"), None, LinearHead),
    ],
)
def test_the_head_continues_the_network_from_its_layer(kind, layer, expected, device):
    engine = engine_for(nets.seeded(kind), layer, device=device)
    images, activations = random_activations(engine)
    head = head_of(engine)
    assert type(head) is expected
    logits = engine.network.module(images)
    torch.testing.assert_close(head.logits(activations).cpu(), logits, rtol=1e-3, atol=1e-4)


def test_a_layer_that_a_connection_bypasses_is_refused_with_one_that_will_do():
    engine = engine_for(timm.create_model("resnet18", zero_init_last=False), "layer4.1.act1")
    with pytest.raises(ExtractionError, match=r"bypasses it.*Layer layer4\.1\.act2 will do"):
        head_of(engine)


def test_gradients_through_the_fast_dense_layers_are_autograds():
    engine = engine_for(nets.seeded(nets.Dense), "features")
    _, activations = random_activations(engine)
    features = activations.grid.clone().requires_grad_()
    [expected] = torch.autograd.grad(engine.network.module.head(features)[:, 2].sum(), features)
    torch.testing.assert_close(head_of(engine).gradients(activations, [0, 2])[:, 1], expected)
