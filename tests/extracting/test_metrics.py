"""c-deletion, Faith and ICE, against literal forms and known answers."""

import io

import numpy as np
import pytest
import torch
from msgspec.structs import astuple
from PIL import Image
from scipy import stats
from sklearn.decomposition import NMF
from support import nets
from torch.nn.functional import interpolate

import extraction
from extraction.inference.engine import Engine
from extraction.methods import ice
from extraction.metrics import faith
from extraction.metrics.deletion import c_deletion
from extraction.networks import load_network
from extraction.photos import list_files, select
from extraction.results import estimate
from extraction.settings import Hardware

MODEL = extraction.Model(nets.seeded(), input_size=64)


@pytest.fixture
def engine(tmp_path):
    return Engine(load_network(MODEL), Hardware("cpu", "float32", tmp_path))


def test_an_interval_is_students():
    values = np.random.default_rng(0).normal(size=9)
    found = estimate(values)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_c_deletion_equals_its_literal_form(engine, sample_photos):
    photos = select(list_files(sample_photos / "moped"), 6, engine.cache).photos
    maps = torch.rand(6, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    maps[0, 1] = 0  # an absent concept removes nothing
    found = c_deletion(engine, photos, maps, 2, seed=0)
    large = interpolate(maps, 64, mode="bilinear").numpy()
    masks = torch.tensor(large > np.percentile(large, 95, axis=(2, 3), keepdims=True))

    def check(step, concepts):
        mask = masks[:, concepts].any(1, keepdim=True)
        logits = engine.network.module(engine.load(photos) * ~mask)[:, 2]
        assert (step.logit, step.masked) == pytest.approx(
            (logits.mean().item(), mask.float().mean().item()), abs=1e-5
        )
        assert step.change.mean == pytest.approx(step.logit - found.cumulative[0].logit, abs=1e-6)

    for count in range(5):
        check(found.cumulative[count], list(range(count)))
        check(found.one_at_a_time[count], list(range(count))[-1:])
    check(found.random_order[4], [0, 1, 2, 3])
    gaps = [a.logit - b.logit for a, b in zip(found.random_order, found.cumulative, strict=True)]
    assert found.advantage.mean == pytest.approx(np.mean(gaps[1:4]), abs=1e-6)
    assert found.advantage.mean != 0
    singles = [step.logit for step in found.one_at_a_time[1:]]
    assert found.top_advantage.mean == pytest.approx(np.mean(singles) - singles[0], abs=1e-6)
    assert c_deletion(engine, photos, maps[:, :1], 2, seed=0).advantage is None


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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The label")
def test_ice_equals_its_literal_form(engine, sample_photos, tmp_path):
    method = extraction.Ice(rank=3, patches=5, threshold=0.7)
    ours = extraction.fit(sample_photos / "moped", method, MODEL, label=1, cache=tmp_path)
    photos = select(list_files(sample_photos / "moped"), 99, engine.cache).photos
    features = engine.activations(engine.load(photos)).transpose(0, 2, 3, 1)
    nmf = NMF(3, init="nndsvda", random_state=0)
    maps = nmf.fit_transform(features.reshape(-1, 48)).reshape(24, 8, 8, 3)
    weights = nmf.components_ @ engine.network.module.head.weight[1].numpy()
    assert [one.components for one in ours.concepts] == [[j] for j in np.argsort(-weights)]
    for concept in ours.concepts:
        [j] = concept.components
        assert concept.weight == pytest.approx(weights[j], rel=0.01)
        best = np.argsort(-maps[..., j].mean((1, 2)))[:5]
        for patch, index in zip(concept.patches, best, strict=True):
            heat = interpolate(torch.tensor(maps[None, None, index, ..., j]), 64, mode="bilinear")
            rows, columns = np.nonzero((heat[0, 0] / heat.max() > 0.7).numpy())
            box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            assert patch.source.endswith(photos[index].path.name)
            assert patch.box == pytest.approx(photos[index].source_box(box, 64), abs=4)
        sizes = [Image.open(io.BytesIO(ours.files[file])).size for file in concept.prototypes]
        assert sizes == [(64, 64)] * 5


@pytest.mark.filterwarnings("ignore:The label")
def test_ice_refuses_more_activations_than_its_limit(sample_photos, tmp_path, monkeypatch):
    monkeypatch.setattr(ice, "MAX_BYTES", 20 * 48 * 64 * 4)
    with pytest.raises(extraction.ExtractionError, match="reached at 20 photos"):
        extraction.fit(sample_photos / "moped", "ice", MODEL, label=1, cache=tmp_path)


@pytest.mark.parametrize("kind", [nets.Residual, nets.Dense])
def test_a_constant_added_to_the_logits_leaves_faith_as_it_is(kind):
    def faith_with(shift):
        module = nets.seeded(kind)
        *_, weight, bias = module.head.parameters()
        weight.data += 0.1
        bias.data += shift
        layer = "features" if kind is nets.Dense else None
        engine = Engine(load_network(extraction.Model(module, layer, input_size=64)), Hardware())
        features = torch.from_numpy(engine.activations(torch.randn(40, 3, 64, 64)))
        directions = torch.eye(features.shape[1])[:, 1:]
        return faith.faith_of(engine.head, [features], [directions], 1, seed=0)[0]

    plain, shifted = faith_with(0), faith_with(5)
    assert 0 < plain.fidelity < 1
    assert astuple(shifted) == pytest.approx(astuple(plain), abs=1e-3)
