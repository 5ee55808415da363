import io

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.decomposition import NMF
from support import nets
from torch.nn.functional import interpolate

import extraction
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.methods.ice import concepts as ice
from extraction.models.loading import load_cut
from extraction.settings import Hardware

MODEL = extraction.Model(nets.seeded(), input_size=64)


@pytest.fixture
def engine(tmp_path):
    return Engine(load_cut(MODEL), Hardware("cpu", "float32", tmp_path))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The label")
def test_ice_equals_its_literal_form(engine, sample_photos, tmp_path):
    method = extraction.Ice(rank=3, patches=5, threshold=0.7)
    ours = extraction.fit(sample_photos / "moped", method, MODEL, label=1, cache=tmp_path)
    photos = select(list_files(sample_photos / "moped"), 99, engine.cache).photos
    features = engine.grids(engine.load(photos)).transpose(0, 2, 3, 1)
    nmf = NMF(3, init="nndsvda", random_state=0)
    maps = nmf.fit_transform(features.reshape(-1, 48)).reshape(24, 8, 8, 3)
    weights = nmf.components_ @ engine.network.module.head.weight[1].numpy()
    assert [concept.components for concept in ours.concepts] == [[j] for j in np.argsort(-weights)]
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
