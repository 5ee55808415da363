"""The rules that keep a study valid, on any material."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.materials import concepts, material

from studyapp.design.dealing import (
    Kind,
    Rules,
    deal,
    exposures_of,
    least_exposed_start,
    run_of_slots,
    usual_start,
)
from studyapp.design.material import equalise
from studyapp.design.pool import draw_pool
from studyapp.errors import StudyError
from studyapp.tasks.matching import Matching

TASK = Matching()


def usable_of(available):
    return equalise(available, TASK.needs)


def pool_of(usable, questions=40, pool=None, seed=0, **rules):
    rules = Rules(("abc", "craft"), 3, questions, pool or 200, seed=seed, **rules)
    return draw_pool(TASK.draw, usable, rules, may_shrink=not pool)


def games(pool, players, **rules):
    by_place = {(question.method, question.slot): question for question in pool}
    size = sum(question.slot >= 0 for question in pool)
    for player in range(players):
        game = deal(Rules(("abc", "craft"), 3, pool=size, **rules), player, Random(player))
        yield [by_place[dealt.place] for dealt in game]


@given(
    classes=st.integers(1, 7),
    count=st.integers(3, 10),
    patches=st.integers(20, 60),
    photos=st.integers(40, 500),
    shared=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 1000),
)
def test_every_question_and_game_follows_the_rules(classes, seed, **options):
    usable = usable_of(material(classes, **options))
    choices = {
        concept.label: concept
        for by_topic in usable.by_method.values()
        for of_topic in by_topic.values()
        for concept in of_topic
    }
    pool = pool_of(usable, seed=seed)
    for question in pool:
        assert len({tile.photo for tile in question.tiles}) == 16
        assert len({group.concept for group in question.groups}) == 3
        assert len({group.concept.rpartition("/")[0] for group in question.groups}) == 1
        assert question.groups[0].concept.startswith(question.method)
        assert question.examples[0] in choices[question.groups[0].concept].tiles[:50]
        for group in question.groups:
            assert set(group.tiles) <= set(choices[group.concept].tiles[:50])
    for game in games(pool, 15):
        uses = Counter(tile.file for question in game for tile in question.tiles)
        assert {uses[question.examples[0].file] for question in game} == {1}
        assert [question.slot < 0 for question in game] == [True] * 2 + [False] * 40
        assert len({question.examples[0] for question in game}) == 42
        shown = {"abc": Counter(), "craft": Counter()}
        for question in game[2:]:
            shown[question.method][question.groups[0].concept.split("/")[1]] += 1
        assert shown["abc"] == shown["craft"]
        assert (shown["abc"].total(), len(shown["abc"])) == (20, classes)


def test_ample_material_gives_a_pool_of_200_and_games_without_any_repeat():
    pool = pool_of(usable_of(material()))
    assert len(pool) == 202
    for game in games(pool, 30):
        assert len({tile for question in game for tile in question.tiles}) == 42 * 16
    rights = Counter(question.groups[0].concept for question in pool)
    assert len(rights) == 60
    assert max(rights.values()) - min(rights.values()) == 1


def test_a_large_pool_reuses_examples_but_never_within_a_game():
    rules = {"practice": 2, "checks": 3}
    pool = pool_of(usable_of(material(classes=2, shared=0.1)), pool=2000, **rules)
    assert len(pool) == 2007 > len({question.examples[0] for question in pool})
    for game in games(pool, 120, **rules):
        uses = Counter(tile.file for question in game for tile in question.tiles)
        assert {uses[question.examples[0].file] for question in game} == {1}


@given(run=st.integers(1, 25), checks=st.integers(0, 10), practice=st.integers(0, 3))
def test_attention_checks_lie_within_the_game(run, checks, practice):
    rules = Rules(("a", "b"), 3, 2 * run, 100, practice, checks)
    game = deal(rules, 0, Random(checks))
    kinds = [dealt.kind for dealt in game[2 * practice :]]
    assert (kinds[0], kinds[-1], kinds.count(Kind.CHECK)) == (Kind.SCORED, Kind.SCORED, checks)
    assert len({dealt.place for dealt in game}) == rules.steps


def test_scarce_material_spreads_its_repeats():
    pool = pool_of(usable_of(material(classes=1, count=3)), pool=40)
    uses = Counter(tile for question in pool for group in question.groups for tile in group.tiles)
    assert max(uses.values()) == 3  # 105 places for each concept's 43 tiles


def test_the_seed_decides_the_pool():
    usable = usable_of(material())
    assert pool_of(usable, 40, 80, 1) == pool_of(usable, 40, 80, 1) != pool_of(usable, 40, 80, 2)


@given(run=st.integers(1, 25), spare=st.integers(0, 90), seed=st.integers(0, 99))
def test_exposure_never_differs_by_more_than_one(run, spare, seed):
    exposure = Counter(dict.fromkeys(range(run + spare), 0))
    for player in range(150):
        exposure.update(
            set(run_of_slots(usual_start(player, run, run + spare, seed), run, run + spare))
        )
        assert max(exposure.values()) - min(exposure.values()) <= 1
    assert exposure.total() == 150 * run


@given(run=st.integers(1, 25), spare=st.integers(0, 90), seed=st.integers(0, 99))
def test_newcomers_get_the_usual_run_or_else_fill_the_gaps_of_those_who_left(run, spare, seed):
    rules, rng = Rules(("a",), 3, run, run + spare, seed=seed), Random(seed)
    finished, exposure = Counter(), Counter(dict.fromkeys(range(rules.ring), 0))
    for player in range(60):
        start = least_exposed_start(rules, player, finished)
        assert finished.total() < player or start == usual_start(player, run, rules.ring, seed)
        if player < 20 or rng.random() > 1 / 3:
            finished[start] += 1
            exposure.update(run_of_slots(start, run, rules.ring))
        assert max(exposure.values()) - min(exposure.values()) <= 1
    assert exposures_of(rules, finished) == list(exposure.values())


@given(run=st.integers(1, 25), methods=st.integers(2, 4), player=st.integers(0, 500))
def test_the_right_position_is_balanced_within_player_and_method(run, methods, player):
    names = list("abcd"[:methods])
    game = deal(Rules(tuple(names), 3, run * methods, run * methods), player, Random(player))[
        methods:
    ]
    assert all(sorted(dealt.order) == [0, 1, 2] for dealt in game)
    for part in [*([dealt for dealt in game if dealt.place[0] == name] for name in names), game]:
        counts = [sum(dealt.order[place] == 0 for dealt in part) for place in range(3)]
        assert max(counts) - min(counts) <= 1


def test_neither_order_nor_position_follows_from_the_question():
    dealt = [deal(Rules(("a", "b"), 3, 40, 40), 0, Random(seed))[2:] for seed in range(300)]
    assert 120 < sum(game[0].place[0] == "a" for game in dealt) < 180
    orders = Counter(tuple(d.order) for game in dealt for d in game if d.place == ("a", 0))
    assert len(orders) == 6
    assert min(orders.values()) > 30


def test_a_class_or_rank_that_one_method_lacks_is_taken_from_all():
    available = material(classes=3)
    first, second, third = available["abc"]
    available["abc"][first] = available["abc"][first][:2]
    available["craft"][second] = concepts("craft", "class1", patches=30)
    available["craft"][third].append(concepts("craft", "narrow", photos=4)[0])
    usable = usable_of(available)
    assert usable.patch_ranks == {second: 30, third: 50}
    assert [{len(c.tiles) for c in cs} for cs in usable.by_method["abc"].values()] == [{30}, {50}]
    assert "class0" in usable.left_out[0]
    assert "abc has 2" in usable.left_out[0]
    assert "best 30 patches in class1" in usable.left_out[1]
    assert "craft/narrow/0" in usable.left_out[2]


@pytest.mark.parametrize(
    ("options", "questions", "pool", "message"),
    [
        ({}, 41, None, "multiple of 2"),
        ({}, 0, None, "positive multiple"),
        ({}, 40, 20, "from 40 to"),
        ({"classes": 1, "count": 3, "patches": 24}, 40, 400, r"allows a pool of \d+, not 400"),
        ({"classes": 1, "count": 3, "patches": 8}, 40, None, "cannot fill 40 questions"),
        ({"photos": 12}, 40, None, "too few patches from different photos"),
        ({"count": 2}, 40, None, "No class has 3 usable concepts"),
    ],
)
def test_a_design_that_cannot_be_filled_says_what_is_missing(options, questions, pool, message):
    with pytest.raises(StudyError, match=message):
        pool_of(usable_of(material(**options)), questions, pool)


@pytest.mark.parametrize(("photos", "ranks"), [(3000, 6), (12, 50)])
def test_a_short_concept_shortens_the_others_but_never_costs_the_other_method_one(photos, ranks):
    available = material(classes=1, photos=3000)
    [topic] = available["abc"]
    available["craft"][topic] = concepts("craft", "class0", photos=photos)
    available["abc"][topic] += concepts("abc", "short", count=1, patches=6, photos=3000)
    usable = usable_of(available)
    assert (usable.patch_ranks[topic], len(usable.by_method["craft"][topic])) == (ranks, 6)
    assert "abc/short/0" in usable.left_out[0]
