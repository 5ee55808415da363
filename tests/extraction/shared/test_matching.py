import numpy as np
import pytest

from extraction.shared.matching import expected_score, machine_score


@pytest.mark.parametrize(
    ("similarities", "expected"),
    [([3, 2, 1], 1), ([2, 3, 1], 0), ([3, 3 + 1e-9, 1], 1 / 2), ([1, 1, 1], 1 / 3), ([1, 3, 3], 0)],
)
def test_the_most_similar_group_is_picked_and_a_tie_is_a_guess(similarities, expected):
    assert expected_score(similarities) == expected


def test_the_machine_goes_by_a_groups_mean_cosine_and_not_its_best():
    example, near, far = np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32)
    assert machine_score(example, [[near, near], [example, far]]) == 1
    assert machine_score(example, [[example, far], [near, near]]) == 0
