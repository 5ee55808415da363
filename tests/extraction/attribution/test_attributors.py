"""The three explainers, against literal formulas and known answers."""

import numpy as np
import pytest
import torch
from support import nets
from support.nets import DEVICES, engine_for, head_of, random_activations

from extraction import Model
from extraction.attribution.sobol import Sobol
from extraction.attribution.total_indices import by_jansen, by_polynomial, total_indices
from extraction.attribution.visual_tcav import (
    Negatives,
    VisualTcav,
    calibrate,
    integrated_gradients,
)
from extraction.attribution.weights import Weights
from extraction.data.pictures import Example
from extraction.dictionaries.nmf import Nmf
from extraction.inference.engine import Engine
from extraction.inference.head import GeneralHead, LinearHead
from extraction.inference.memory import Batches
from extraction.models.activations import Activations
from extraction.models.loading import load_cut
from extraction.settings import Hardware

COMPONENTS = [0, 1, 2, 3]


def as_general(head):
    """The same function, for which no closed form is known."""
    return GeneralHead(head.logits, batches=Batches(64))


def rewarding():
    """A bent head on which some class gains from an image."""
    module = nets.Dense()
    module.head[1].weight.data += 0.01
    module.head[-1].weight.data += 0.1
    return module


def random_dictionary(engine):
    return Nmf(torch.rand(engine.cut.channels, len(COMPONENTS), device=engine.device) ** 3)


def test_sobol_indices_of_the_ishigami_function():
    def ishigami(unit):
        x, y, z = (2 * torch.pi * unit - torch.pi).T
        return (x.sin() + 7 * y.sin() ** 2 + 0.1 * z**4 * x.sin())[:, None]

    indices = by_jansen(ishigami, 3, 4096, seed=0)[:, 0]
    assert indices.tolist() == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.01)
    assert by_polynomial(ishigami, 3, seed=0) is None  # so Jansen's estimator takes over
    assert total_indices(ishigami, 3, seed=0)[:, 0].tolist() == pytest.approx(indices, abs=0.1)
    assert total_indices(lambda rows: rows[:, :1] * 0, 3, seed=0).tolist() == [[0]] * 3


def test_the_polynomial_gives_the_indices_of_a_function_with_kinks_from_a_tenth_of_the_values():
    weights, calls = torch.randn(10, 40) * torch.rand(10, 1), []

    def network(rows):
        calls.append(len(rows))
        return (rows @ weights).relu().sum(1, keepdim=True)

    indices = total_indices(network, 10, seed=0)
    assert calls == [300]
    torch.testing.assert_close(indices, by_jansen(network, 10, 8192, seed=0), atol=0.01, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_sampled_sobol_indices_reach_the_closed_form_of_a_linear_head(device):
    engine = engine_for(nets.seeded(), device=device)
    head, dictionary = head_of(engine), random_dictionary(engine)
    _, activations = random_activations(engine)
    closed = Sobol(head, dictionary, COMPONENTS, 0).attribute(activations, [2, 0])
    sampled = Sobol(as_general(head), dictionary, COMPONENTS, 0).attribute(activations, [2, 0])
    torch.testing.assert_close(sampled.local, closed.local, atol=0.03, rtol=0)
    weights = engine.network.module.head.weight[2] @ dictionary.directions.cpu()
    parts = closed.maps.mean((2, 3)).cpu() * weights
    expected = parts**2 / (parts**2).sum(1, keepdim=True)
    torch.testing.assert_close(closed.local[..., 0].cpu(), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("kind", "layer"), [(nets.Residual, None), (nets.Dense, "features"), (nets.Functional, None)]
)
def test_a_weight_is_the_derivative_along_a_direction_added_everywhere(kind, layer):
    engine = engine_for(nets.seeded(kind), layer)
    head, dictionary, step = head_of(engine), random_dictionary(engine), 2e-3
    _, activations = random_activations(engine)
    found = Weights(head, dictionary, COMPONENTS).attribute(activations, [1])
    for j, direction in enumerate(dictionary.directions.T):
        moved = activations.with_grid(activations.grid + step * direction[:, None, None])
        slope = (head.logits(moved) - head.logits(activations))[:, 1] / step
        torch.testing.assert_close(found.importance[:, j, 0], slope, atol=2e-3, rtol=0.02)
    torch.testing.assert_close(found.local, found.maps.mean((2, 3))[..., None] * found.importance)


def test_one_step_of_integrated_gradients_is_exact_for_a_linear_head():
    engine = engine_for(nets.seeded())
    head, (_, photo) = head_of(engine), random_activations(engine, 1)
    torch.testing.assert_close(
        integrated_gradients(head, photo, [1, 2]),
        integrated_gradients(as_general(head), photo, [1, 2]),
    )


@pytest.mark.slow
def test_integrated_gradients_are_complete_on_vgg16s_head(sample_photos):
    engine = Engine(load_cut(Model("vgg16")), Hardware("cpu", "float32"))
    example = Example.from_bytes((sample_photos / "espresso" / "view-000.jpg").read_bytes())
    head, [photo] = head_of(engine), engine.activations([example], keep=False)
    gains = head.logits(photo)[0] - head.logits(photo.blank())[0]
    classes = gains.topk(3).indices.tolist()
    assert isinstance(head, GeneralHead)
    assert classes[0] == 967
    for steps, quadrature_error in ((50, 0.04), (300, 0.005)):
        totals = integrated_gradients(head, photo, classes, steps).sum((1, 2, 3))
        torch.testing.assert_close(totals, gains[classes], rtol=quadrature_error, atol=0)


@pytest.mark.parametrize("device", DEVICES)
def test_visual_tcav_equals_its_literal_form(sample_photos, tmp_path, device):
    engine = engine_for(nets.seeded(rewarding), "features", device=device, cache=tmp_path)
    cats, cups, mopeds = (
        [Example.from_bytes(path.read_bytes()) for path in sorted(folder.iterdir())[:10]]
        for folder in sorted(sample_photos.iterdir())
    )
    module = engine.network.module

    def maps(pictures):
        return module.features(engine.load(pictures).cpu())

    def emblems(features, cav):
        raw = torch.einsum("d,ndhw->nhw", cav, features).relu()
        return [scores.square().sum() / (scores.sum() + 1e-7) for scores in raw]

    negatives = Negatives(maps(mopeds).mean((0, 2, 3)).numpy(), mopeds)
    image = maps(cups[:1])
    visual_tcav = calibrate(engine, head_of(engine), [cats, cups], negatives)
    found = visual_tcav.attribute(Activations.without_tokens(image.to(device)), [0, 1, 2])
    gains = (module.head(image) - module.head(0 * image))[0].relu()
    for j, examples in enumerate([cats, cups]):
        cav = maps(examples).mean((0, 2, 3)) - maps(mopeds).mean((0, 2, 3))
        low, high = (np.median(emblems(maps(group), cav)) for group in (mopeds, examples))
        raw = torch.einsum("d,dhw->hw", cav, image[0]).relu()
        heat = ((raw - low) / (high - low)).clamp(0, 1) * (high > low)
        torch.testing.assert_close(found.heat[0, j].cpu(), heat, atol=1e-3, rtol=0)
        for k in range(3):
            path = [(step / 50 * image).requires_grad_() for step in range(51)]
            slopes = [torch.autograd.grad(module.head(point)[0, k], point)[0][0] for point in path]
            credit = (image[0] * torch.trapezoid(torch.stack(slopes), dx=1 / 50, dim=0)).relu()
            credit *= gains[k] / gains.max() / (credit.sum() + 1e-7)
            expected = sum(
                q * (heat * channel).sum()
                for q, channel in zip(cav.relu() / cav.max(), credit, strict=True)
            )
            assert found.local[0, j, k].item() == pytest.approx(expected.item(), abs=1e-4)
    assert 0.01 < found.local.max() <= 1


def test_examples_that_are_like_the_negatives_have_an_empty_map(sample_photos, tmp_path):
    engine = engine_for(nets.seeded(), cache=tmp_path)
    same = [Example.from_bytes((sample_photos / "moped" / "view-000.jpg").read_bytes())]
    [photo] = engine.activations(same)
    negatives = Negatives(photo.grid.mean((0, 2, 3)).numpy(), same)
    found = calibrate(engine, head_of(engine), [same], negatives).attribute(photo, [0])
    assert (found.heat.max(), found.local.max()) == (0, 0)


def test_contrast_maps_part_concepts_whose_cavs_are_mostly_their_class():
    shared, fin, head = torch.eye(3)
    grid = torch.stack([4 * shared + fin, 4 * shared + head, 0 * shared]).T[None, :, None]
    linear = LinearHead(torch.ones(1, 3), torch.zeros(1))
    cavs = torch.stack([4 * shared + fin, 4 * shared + head])
    found = VisualTcav(linear, cavs, torch.zeros(2), torch.ones(2)).attribute(
        Activations.without_tokens(grid), [0]
    )
    assert (found.maps[0, :, 0, :2] >= 16).all()
    assert (found.contrast[0, :, 0] > 0.01).tolist() == [[True, False, False], [False, True, False]]


def test_on_a_signed_layer_a_concept_gets_the_credit_of_its_negative_channels():
    grid = torch.tensor([-2.0, 2.0])[None, :, None, None]
    linear = LinearHead(torch.tensor([[-3.0, 1.0]]), torch.zeros(1))
    cavs = torch.tensor([[-1.0, 0], [0, 1.0]])
    explainer = VisualTcav(linear, cavs, torch.zeros(2), torch.ones(2), is_signed=True)
    found = explainer.attribute(Activations.without_tokens(grid), [0])
    assert found.local.flatten().tolist() == pytest.approx([0.75, 0.25])
