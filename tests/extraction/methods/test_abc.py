"""Each fast step of ABC against its literal form."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from skimage.segmentation import slic
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import minmax_scale
from support import nets
from torch.nn.functional import interpolate

from extraction import Abc, ExtractionError, Model, Segmentation
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.inference.engine import Engine
from extraction.methods.abc.channels import cluster_maps, rectified, silhouettes
from extraction.methods.abc.concepts import mean_vector, refine
from extraction.methods.abc.patches import embed_patches, patch_shape
from extraction.methods.abc.segments import patch_boxes
from extraction.methods.abc.ward import ward_cuts
from extraction.methods.fit_result import FittedConcept
from extraction.models.loading import load_cut
from extraction.settings import Hardware


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in set(labels)}


def weighted_points(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.random((count, 6), np.float32)
    squared = cdist(points, points, "sqeuclidean").astype(np.float32)
    return points, rng.integers(1, 4, count), squared


@pytest.fixture(scope="module")
def real_features(sample_photos, tmp_path_factory):
    hardware = Hardware("cpu", "float32", tmp_path_factory.mktemp("cache"))
    engine = Engine(load_cut(Model("resnet50")), hardware)
    files = [list_files(folder)[0] for folder in sorted(sample_photos.iterdir())]
    return engine.grids(engine.load(select(files, 3, engine.cache).photos))


@given(seed=st.integers(0, 10**6), count=st.sampled_from([8, 9, 30, 200, 700]))
def test_ward_cuts_equal_scipys_on_the_repeated_points(seed, count):
    points, weights, squared = weighted_points(seed, count)
    tree = linkage(points.repeat(weights, 0), "ward")
    for clusters, cut in enumerate(ward_cuts(points, weights.astype("f"), squared, 8), 1):
        assert partition(cut.repeat(weights)) == partition(fcluster(tree, clusters, "maxclust"))


def test_ward_ends_when_every_distance_ties():
    points = np.eye(40, dtype=np.float32)
    cuts = ward_cuts(points, np.ones(40, "f"), 2 - 2 * points, 8)
    assert [len(set(cut)) for cut in cuts] == list(range(1, 9))


@given(seed=st.integers(0, 10**6), count=st.integers(9, 150))
def test_silhouettes_equal_scikit_learns(seed, count):
    points, weights, squared = weighted_points(seed, count)
    cuts = ward_cuts(points, weights.astype("f"), squared, 8)[2:]
    expected = [
        silhouette_score(points.repeat(weights, 0).astype(float), cut.repeat(weights))
        for cut in cuts
    ]
    ours = silhouettes(torch.from_numpy(squared), weights.astype("f"), cuts)
    assert ours == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_cluster_maps_of_a_real_network_equal_six_separate_clusterings(real_features):
    for features in real_features:
        maps = features.reshape(len(features), -1)
        maps = maps[maps.any(1)]
        scaled = minmax_scale(maps, axis=1)
        cuts = [AgglomerativeClustering(count).fit_predict(scaled) for count in range(3, 9)]
        best = cuts[np.argmax([silhouette_score(scaled, cut) for cut in cuts])]
        expected = sorted((maps[best == label].mean(0) for label in set(best)), key=sum)
        ours = sorted((heat.ravel() for heat in cluster_maps(features, Segmentation())), key=sum)
        np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize("tsne", [False, True])
def test_planted_regions_become_the_cluster_maps(tsne):
    features = np.random.default_rng(0).random((160, 6, 6), np.float32) * 0.05
    corners = [(0, 0), (0, 5), (5, 0), (5, 5)]
    for channel in range(160):
        features[channel, *corners[channel % 4]] = 1 + channel
    maps = cluster_maps(features, Segmentation(tsne=tsne))
    assert sorted(divmod(heat.argmax(), 6) for heat in maps) == corners


@pytest.mark.parametrize("value", [0, 1])
def test_a_photo_with_dead_or_flat_activations_gives_no_patch(value):
    maps = cluster_maps(np.full((20, 7, 7), value, np.float32), Segmentation())
    assert patch_boxes(maps, Segmentation(), 224) == []


def literal_box(cluster_map, side):
    heat = interpolate(torch.tensor(cluster_map)[None, None], side, mode="bilinear")[0, 0].numpy()
    heat = (heat - heat.min()) / (heat.max() - heat.min())
    active = heat >= np.percentile(heat, 95)
    labelings = [slic(heat, count, 0.1, channel_axis=None) for count in (15, 50, 80)]
    segments = [labels == label for labels in labelings for label in np.unique(labels)]
    best = max(segments, key=lambda segment: (segment & active).sum() ** 2 / segment.sum())
    rows, columns = np.flatnonzero(best.any(1)), np.flatnonzero(best.any(0))
    return columns[0], rows[0], columns[-1] + 1, rows[-1] + 1


def overlap(a, b):
    def area(box):
        return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)

    common = area([*np.maximum(a[:2], b[:2]), *np.minimum(a[2:], b[2:])])
    return common / (area(a) + area(b) - common)


@pytest.mark.slow
def test_boxes_equal_the_literal_rule_and_the_coarse_grid_stays_near_it(real_features):
    maps = np.concatenate([cluster_maps(grid, Segmentation()) for grid in real_features])
    overlaps = []
    for heat in maps:
        expected = literal_box(heat, 224)
        assert patch_boxes(np.stack([heat, heat]), Segmentation(grid=224), 224) == [expected]
        overlaps.append(overlap(patch_boxes(heat[None], Segmentation(), 224)[0], expected))
    assert np.median(overlaps) > 0.7


@pytest.mark.parametrize(
    ("box", "smallest", "shape"),
    [
        ((0, 0, 50, 50), 32, (128, 128)),
        ((10, 0, 110, 25), 32, (64, 256)),
        ((0, 0, 100, 25), 96, (96, 256)),
    ],
)
def test_a_patch_keeps_its_aspect_at_a_fixed_area(box, smallest, shape):
    assert patch_shape(box, 128**2, smallest) == shape


def test_batched_vectors_equal_one_plain_pass_a_patch(sample_photos, tmp_path):
    module = nets.seeded()
    engine = Engine(load_cut(Model(module, input_size=224)), Hardware("cpu", cache=tmp_path))
    photos = select(list_files(sample_photos / "moped"), 6, engine.cache).photos
    choices = np.array([[0, 0, 60, 60], [20, 100, 220, 150], [90, 10, 130, 170]])
    boxes = [choices[: count % 4] for count in range(6)]
    seen = []
    module.head.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].detach()))
    for photo, photo_boxes in zip(photos, boxes, strict=True):
        for (left, top, right, bottom), shape in zip(
            photo_boxes, [(128, 128), (64, 256), (256, 64)], strict=False
        ):
            module(
                interpolate(
                    engine.load([photo])[..., top:bottom, left:right], shape, mode="bilinear"
                )
            )
    np.testing.assert_allclose(
        embed_patches(Abc(), engine, photos, boxes), torch.cat(seen), atol=1e-5
    )
    module(engine.load(photos))
    np.testing.assert_allclose(mean_vector(engine, photos), seen[-1].mean(0), atol=1e-5)


def fan_of_concepts(degrees, coherences):
    """Concept j has two patches, which point along angle j from the negatives' mean."""
    angles = np.radians(degrees).repeat(2)
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype("f") + 5
    found = [
        FittedConcept((j,), np.array([2 * j, 2 * j + 1]), np.array([10.0 + j, j], "f"), value)
        for j, value in enumerate(coherences)
    ]
    return found, vectors, np.full(2, 5, "f")


def test_merging_follows_chains_of_similar_cavs_but_not_through_a_dropped_concept():
    # cos 25° is 0.91 and cos 50° is 0.64.
    fan = fan_of_concepts([0, 25, 50, 75, 100], [0.9, 0.9, 0.5, 0.49, 0.9])
    concepts, rejected = refine(*fan, Abc())
    assert [concept.components for concept in concepts] == [(0, 1, 2), (4,)]
    assert concepts[0].patches.tolist() == [4, 2, 0, 5, 3, 1]
    assert [(rejection.concept.components[0], rejection.reason) for rejection in rejected] == [
        (3, "incoherent"),
        (0, "merged"),
        (1, "merged"),
        (2, "merged"),
    ]


def test_no_surviving_concept_names_the_best_coherence():
    with pytest.raises(ExtractionError, match=r"No concept survived.*0\.41"):
        refine(*fan_of_concepts([0, 90], [0.3, 0.41]), Abc())


def test_a_signed_channel_counts_on_both_sides_and_a_long_position_like_any_other():
    grid = np.zeros((2, 3, 3), np.float32)
    grid[1] = 1
    grid[:, 0, 0], grid[:, 2, 2] = (600, 800), (-0.6, 0.8)
    above, _, below, _ = rectified(grid)
    assert (above[0, 0], below[2, 2]) == pytest.approx((0.6, 0.6))
    assert np.count_nonzero(above) == np.count_nonzero(below) == 1
