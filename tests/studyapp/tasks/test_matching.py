from itertools import combinations
from random import Random

import pytest

from studyapp.tasks.matching import Matching

TASK = Matching()


@pytest.mark.parametrize(
    ("ticked", "points"),
    [("2", 1), ("22", 1), ("12", 0.5), ("32", 0.5), ("1", 0), ("13", 0)],
)
def test_scores(ticked, points):
    assert TASK.score(TASK.parse({"group": list(ticked)}), right_position=2) == points


@pytest.mark.parametrize("ticked", [[], ["1", "2", "3"], ["4"], ["12"], [""]])
def test_anything_but_one_or_two_groups_is_no_answer(ticked):
    with pytest.raises(ValueError, match="Tick one"):
        TASK.parse({"group": ticked})


@pytest.mark.parametrize("ticks", [1, 2])
@pytest.mark.parametrize("groups", [2, 3, 4, 5])
def test_guessing_earns_the_chance_level(groups, ticks):
    task = Matching(groups)
    guesses = combinations("12345"[:groups], ticks)
    scores = [task.score(task.parse({"group": guess}), 1) for guess in guesses]
    assert sum(scores) / len(scores) == pytest.approx(1 / groups)
    assert task.scoring.chance * groups == 1


def test_a_simulated_player_without_skill_earns_chance():
    rng = Random(0)
    scores = [TASK.score(TASK.simulate(0, 2, 0, rng), 2) for _ in range(5000)]
    assert sum(scores) / 5000 == pytest.approx(1 / 3, abs=0.02)
    assert set(scores) == {0, 0.5, 1}
