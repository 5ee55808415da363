import csv

import pytest
from scipy import stats

from extraction.metrics.results import BundleResult, ClassResult, ConceptResult, Results
from extraction.report.leaderboard import as_csv, as_latex, leaderboard_of
from extraction.settings import Evaluation

SCORES = {"=church": (70, 90), "daisy": (60, 80), "tench": (80, 85)}


def results():
    def measured(label, percent):
        concepts = [ConceptResult("a", None)]
        return BundleResult(
            bundle="",
            method=label,
            label=label,
            concepts=concepts,
            notes=[],
            machine_player_percent=percent,
        )

    classes = [
        ClassResult(
            name,
            0,
            "my_net",
            "layer4",
            None,
            [],
            0,
            [measured("ABC", abc), measured("Peaks", peaks)],
        )
        for name, (abc, peaks) in SCORES.items()
    ]
    return Results("0", Evaluation(), classes, [])


def test_methods_are_ranked_with_students_interval_over_classes():
    first, second = leaderboard_of(results()).means
    expected = stats.ttest_1samp([70, 60, 80], 0).confidence_interval()
    assert (first.label, second.label, second.classes) == ("Peaks", "ABC", 3)
    assert (second.cells[0].low, second.cells[0].high) == pytest.approx(expected)


def test_names_stay_text_in_the_files():
    board = leaderboard_of(results())
    rows = list(csv.DictReader(as_csv(board).decode().splitlines()))
    assert [row["class"] for row in rows[:4]] == ["(all)", "(all)", "'=church", "'=church"]
    assert (rows[0]["machine_player"], rows[0]["faith"]) == ("85.0", "")
    assert r"Peaks & my\_net, layer4 & 3 & $85.0$" in as_latex(board).decode()
