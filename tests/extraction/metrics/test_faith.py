import numpy as np
import pytest
import torch
from msgspec.structs import astuple
from support import nets
from support.nets import engine_for, head_of, random_activations

from extraction.dictionaries.nmf import Nmf
from extraction.metrics import faith


def test_faith_is_one_for_a_copy_and_near_its_floor_for_noise():
    rng = np.random.default_rng(0)
    true = rng.normal(10, 2, 100)
    copy = faith.score(true, true.copy(), 0)
    assert (copy.fidelity, copy.coherence, copy.faith, copy.pearson) == pytest.approx([1] * 4)
    noise = [faith.score(true, rng.normal(10, 2, 100), 0).coherence for _ in range(10)]
    assert np.mean(noise) == pytest.approx(0.14, abs=0.02)
    scaled = faith.score(true, 0.7 * true, 0)
    assert (scaled.fidelity, scaled.coherence, scaled.faith) == pytest.approx((0.7, 1, 0.85))


def test_what_is_undefined_is_left_out_rather_than_made_up():
    values = np.linspace(1, 2, 40)
    assert faith.score(values, np.ones(40), 0).faith is None
    few = faith.score(values[:35], values[:35], 0)
    assert (few.fidelity, few.coherence, few.faith) == (1, None, None)
    assert faith.score(np.tile([-1.0, 1], 20), values, 0).fidelity is None


@pytest.mark.parametrize("kind", [nets.Residual, nets.Dense])
def test_a_constant_added_to_the_logits_leaves_faith_as_it_is(kind):
    def faith_with(shift):
        module = nets.seeded(kind)
        *_, weight, bias = module.head.parameters()
        weight.data += 0.1
        bias.data += shift
        layer = "features" if kind is nets.Dense else None
        engine = engine_for(module, layer)
        _, activations = random_activations(engine, 40)
        all_but_one_channel = Nmf(torch.eye(engine.cut.channels)[:, 1:])
        return faith.faith_of(head_of(engine), [activations], [all_but_one_channel], 1, seed=0)[0]

    plain, shifted = faith_with(0), faith_with(5)
    assert 0 < plain.fidelity < 1
    assert astuple(shifted) == pytest.approx(astuple(plain), abs=1e-3)
