import io

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.segmentation import slic
from support import planted

from extraction import bundle
from extraction.methods import peaks
from extraction.methods.ace import distinct_segments, is_common
from extraction.methods.steps.peak_crops import Crops
from extraction.methods.steps.second_look import SecondLook
from extraction.metrics import players
from extraction.metrics.questions import draw_questions


@pytest.fixture(scope="module")
def made(world, tmp_path_factory):
    methods = ("--method", "peaks", "channels", "random", "given", "ace", "--peaks-spare", 0)
    options = ("--directions", world.directions_file(), "--patches", 20)
    return world.extract(tmp_path_factory.mktemp("baselines"), *methods, *options)


def colours(folder):
    return [planted.colour_of(folder, concept.name) for concept in bundle.load(folder).concepts]


def colour_score(folder):
    loaded = bundle.load(folder)
    questions = draw_questions(loaded.manifest, 600, np.random.default_rng(0))
    return players.play(questions, players.colour_vectors(loaded)).percent


def test_peaks_finds_each_planted_colour_in_squares_from_different_photos(made):
    assert sorted(colours(made / "peaks")) == ["blue", "green", "red"]
    for concept in bundle.load(made / "peaks").concepts:
        assert len({patch.source for patch in concept.patches}) == 20
        assert {patch.box[2] - patch.box[0] for patch in concept.patches} == {17}


def test_a_direction_that_the_refit_moves_gets_squares_where_it_now_fires(
    world, made, tmp_path, monkeypatch
):
    monkeypatch.setattr(peaks, "refit", lambda rows, directions, _: directions.roll(-1, dims=1))
    options = ("--method", "peaks", "--peaks-spare", 0, "--patches", 20)
    moved = world.extract(tmp_path, *options) / "peaks"
    first, *others = colours(made / "peaks")
    assert colours(moved) == [*others, first]
    assert [len(concept.patches) for concept in bundle.load(moved).concepts] == [20, 20, 20]


def test_given_directions_keep_their_order(made):
    assert colours(made / "given") == ["red", "green", "blue"]


def test_of_many_given_directions_the_most_used_keep_their_numbers(world, tmp_path):
    np.save(tmp_path / "many.npy", np.vstack([-np.eye(12)[:5], np.load(world.directions_file())]))
    options = ("--method", "given", "--directions", tmp_path / "many.npy", "--given-concepts", 3)
    loaded = bundle.load(world.extract(tmp_path / "out", *options) / "given")
    assert [concept.name for concept in loaded.concepts] == ["apple_5", "apple_6", "apple_7"]
    assert loaded.manifest.run["parameters"]["directions"] == "many.npy"


def test_channels_takes_those_that_the_class_rewards(made):
    names = [concept.name for concept in bundle.load(made / "channels").concepts]
    assert names == ["apple_0", "apple_3", "apple_6"]


def test_the_control_deals_the_channels_crops_and_scores_as_chance(made):
    def crops(name):
        concepts = bundle.load(made / name).concepts
        return sorted(
            (patch.source, patch.box) for concept in concepts for patch in concept.patches
        )

    assert crops("random") == crops("channels")
    assert colour_score(made / "random") < 45 < 80 < colour_score(made / "peaks")


def test_ace_shows_its_segments_on_grey(world, photos, extract, tmp_path):
    extract(
        "--classes", "moped", "--method", "ace", "--ace-photos", 3, "--ace-clusters", 8, status=1
    )
    extract("--classes", "moped", "--method", "ace", "--ace-photos", 8, "--ace-clusters", 12)
    [folder] = bundle.find(tmp_path / "out")
    loaded = bundle.load(folder)
    patches = [
        Image.open(io.BytesIO(loaded.files[patch.file])) for patch in loaded.concepts[0].patches
    ]
    assert (
        np.mean([(np.abs(np.asarray(patch, int) - 117).max(2) < 6).mean() for patch in patches])
        > 0.1
    )


def test_aces_segments_are_those_of_the_literal_rule(sample_photos):
    view = np.array(Image.open(sample_photos / "moped" / "view-000.jpg").resize((64, 64)))
    expected = []
    for count in (15, 50, 80):
        labels = slic(view, count, compactness=20, sigma=1)
        masks = [labels == label for label in np.unique(labels)]
        expected += [
            mask
            for mask in masks
            if mask.mean() > 0.001
            and all((mask & seen).sum() / (mask | seen).sum() <= 0.5 for seen in expected)
        ]
    np.testing.assert_array_equal(distinct_segments(view), expected)


@pytest.mark.parametrize(
    ("segments", "photos", "expected"),
    [
        (40, 40, False),
        (41, 21, True),
        (48, 13, True),
        (60, 13, False),
        (250, 26, True),
        (300, 26, False),
    ],
)
def test_ace_keeps_clusters_that_are_large_and_spread(segments, photos, expected):
    assert is_common(np.arange(segments) % photos, 50) is expected


def crops_near(centres, count=30):
    vectors = np.repeat(centres, count, 0) + np.random.default_rng(0).normal(
        0, 0.05, (len(centres) * count, 4)
    )
    directions = np.arange(len(centres)).repeat(count)
    boxes = np.tile([0, 0, 8, 8], (len(vectors), 1))
    return Crops(
        directions,
        np.arange(len(vectors)),
        boxes,
        np.ones(len(vectors)),
        vectors.astype(np.float32),
    )


def test_the_second_look_leaves_out_crops_that_show_another_concept():
    crops = crops_near(np.eye(4)[:3])
    crops.vectors[:10] = crops.vectors[30:40]
    first, *_ = SecondLook(crops, 20).concepts([0, 1, 2])
    assert sorted(first.patches) == list(range(10, 30))


def test_of_two_directions_that_look_alike_one_is_dropped():
    kept = SecondLook(crops_near(np.eye(4)[[0, 1, 1, 2]]), 20).most_distinct([0, 1, 2, 3], 3)
    assert kept in ([0, 1, 3], [0, 2, 3])


def test_a_crop_stays_only_where_its_final_map_fires():
    crops = crops_near(np.eye(4)[:2], count=2)
    maps = torch.zeros(4, 1, 4, 4)
    maps[2, 0, 0, 0] = maps[3, 0, 3, 3] = 1
    kept = crops.where_still_firing([1], maps, side=32)
    assert (kept.photo_indices.tolist(), kept.directions.tolist()) == ([2], [0])
