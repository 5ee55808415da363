import json
from collections import Counter

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from support.bundles import make_bundle

import extraction
from extraction import Bundle, cli
from extraction.bundle import EMBEDDINGS
from extraction.metrics.machine_player import MachinePlayer
from extraction.metrics.questions import draw_questions


@pytest.fixture(scope="module")
def player():
    return MachinePlayer(torch.device("cpu"))


def test_questions_follow_the_rules_of_the_game():
    manifest = make_bundle(concepts=4, patches=60, photos=40).manifest
    place = {p.file: (c.name, rank) for c in manifest.concepts for rank, p in enumerate(c.patches)}
    questions = draw_questions(manifest, 200, np.random.default_rng(0))
    for question in questions:
        groups = [[question.example, *question.groups[0]], *question.groups[1:]]
        assert len({patch.source for group in groups for patch in group}) == 16
        concepts = [{place[patch.file][0] for patch in group} for group in groups]
        assert [len(names) for names in concepts] == [1, 1, 1]
        assert len(set.union(*concepts)) == 3
        assert max(place[patch.file][1] for group in groups for patch in group) < 50
    assert set(Counter(place[question.example.file][0] for question in questions).values()) == {50}


@pytest.mark.slow
def test_it_tells_planted_concepts_apart_and_guesses_on_shuffled_ones(player):
    planted = make_bundle(concepts=3, patches=30, photos=10_000)
    patches = [patch for concept in planted.concepts for patch in concept.patches]
    mixed = [replace(concept, patches=patches[i::3]) for i, concept in enumerate(planted.concepts)]
    shuffled = Bundle(replace(planted.manifest, concepts=mixed), planted.files)
    assert player.score(planted, 600, seed=0) > 0.95
    assert player.score(shuffled, 600, seed=0) == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.slow
def test_the_command_labels_its_scores_and_explains_a_missing_one(tmp_path, capsys):
    make_bundle("abc", concepts=2, patches=8).save(tmp_path / "abc")
    make_bundle("craft", concepts=3, patches=8, photos=10_000).save(tmp_path / "craft")
    assert cli.main(["pilot", str(tmp_path), "--questions", "30", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["player"] == "machine"
    assert result["bundles"][0]["problem"] == "A question needs 3 concepts, and there are 2."
    assert result["bundles"][1]["percent"] > 80
    cli.main(["pilot", str(tmp_path / "craft"), "--questions", "30"])
    assert "not human results" in capsys.readouterr().out


@pytest.mark.slow
def test_abc_finds_playable_concepts_in_real_photos(real_photos, player, tmp_path):
    photos, negatives = real_photos / "classes", real_photos / "negatives"
    options = ["--classes=church", "--method=abc", "--max-images=80", "--max-negatives=32"]
    folders = [f"--negatives={negatives}", f"--out={tmp_path}", f"--cache={tmp_path / 'cache'}"]
    assert cli.main(["extract", str(photos), *options, "--patches=10", *folders]) == 0
    result = extraction.load(tmp_path / "resnet50" / "church" / "abc")
    assert 4 <= len(result.concepts) <= 12
    assert player.score(result, 1000, seed=0) > 0.8


@pytest.mark.slow
def test_damaged_embeddings_in_a_bundle_are_made_again(player):
    sound = player.with_embeddings(make_bundle(concepts=3, patches=8, photos=10_000))
    stored = sound.files[EMBEDDINGS]
    zeroed = stored[: len(stored) // 2].ljust(len(stored), b"\0")
    damaged = Bundle(sound.manifest, {**sound.files, EMBEDDINGS: zeroed})
    assert player.score(damaged, 100, seed=0) == player.score(sound, 100, seed=0)
