import numpy as np
import pytest
import torch
from support import nets
from support.nets import head_of
from torch.nn.functional import interpolate

import extraction
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.metrics.deletion import c_deletion
from extraction.models.loading import load_cut
from extraction.settings import Hardware

MODEL = extraction.Model(nets.seeded(), input_size=64)


@pytest.fixture
def engine(tmp_path):
    return Engine(load_cut(MODEL), Hardware("cpu", "float32", tmp_path))


def test_c_deletion_equals_its_literal_form(engine, sample_photos):
    photos = select(list_files(sample_photos / "moped"), 6, engine.cache).photos
    maps = torch.rand(6, 4, 8, 8, generator=torch.Generator().manual_seed(0))
    maps[0, 1] = 0  # an absent concept removes nothing
    found = c_deletion(engine, head_of(engine), photos, maps, 2, seed=0)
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
    assert c_deletion(engine, head_of(engine), photos, maps[:, :1], 2, seed=0).advantage is None
