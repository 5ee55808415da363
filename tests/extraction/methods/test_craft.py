import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.decomposition import NMF
from torch.nn.functional import interpolate, unfold

import extraction
from extraction import Model
from extraction.models.loading import load_network


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.slow
def test_craft_on_pretrained_weights_equals_its_literal_form(sample_photos, tmp_path):
    folder = sample_photos / "espresso"
    options = {"precision": "float32", "max_images": 16, "cache": tmp_path}
    ours = extraction.fit(folder, extraction.Craft(patches=20), "resnet18", **options)
    network = load_network(Model("resnet18"))
    sources = list(ours.manifest.photos)
    pixels = torch.tensor(np.array([Image.open(sample_photos / source) for source in sources]))
    mean, std = torch.tensor([network.preprocessing.mean, network.preprocessing.std])
    images = ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)
    crops = unfold(images, 64, stride=51).transpose(1, 2).reshape(-1, 3, 64, 64)
    batches = [interpolate(batch, 224, mode="bilinear") for batch in crops.split(8)]
    vectors = torch.cat([network.module.forward_features(x).mean((2, 3)) for x in batches])
    coefficients = NMF(10, random_state=0).fit_transform(vectors.numpy())
    for concept, column in zip(ours.concepts, coefficients.T, strict=True):
        expected = {
            (sources[i // 16], i % 4 * 51, i % 16 // 4 * 51) for i in np.argsort(-column)[:20]
        }
        assert len(expected & {(patch.source, *patch.box[:2]) for patch in concept.patches}) >= 19
