"""Each condition's mean and its test against chance, the agreement of words, and the figures."""

from itertools import permutations
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from scipy import stats

from benchmarks.simulated_studies import Design, Truth, simulate
from extraction.shared.plot_style import METHOD_COLOURS
from studyapp.analysis.agreement import agreement_of
from studyapp.analysis.answers import as_answers, categorical_frame
from studyapp.analysis.presentation.plots import PLOTS, layout
from studyapp.analysis.reading import read_answers
from studyapp.analysis.report import analyse


def three_methods():
    design = Design(classes=4, players=30, methods=3, ring=40, run=8, concepts=12)
    return simulate(np.random.default_rng(0), design, Truth(lead=1))


def test_without_questions_the_test_against_chance_is_students_on_the_players(report_of):
    answers = three_methods()[["participant", "method", "score"]]
    result = report_of(answers, "--groups", 2, "--keep-below-chance")["main_table"]["craft"]
    means = 100 * answers[answers["method"] == "craft"].groupby("participant")["score"].mean()
    expected = stats.ttest_1samp(means, 50)
    assert result["against_chance"]["p"] == pytest.approx(expected.pvalue, rel=1e-8)
    assert result["ci"] == pytest.approx(list(expected.confidence_interval()))


def test_a_mean_is_no_surer_than_its_classes_and_the_differences_add_up(report_of):
    answers = three_methods()
    table = report_of(answers, "--keep-below-chance")["main_table"]
    classes = 100 * answers.pivot_table("score", "class", "method")
    for method, result in table.items():
        low, high = stats.ttest_1samp(classes[method], 0).confidence_interval()
        assert result["mean"] == pytest.approx(classes[method].mean())
        assert result["ci"][0] <= low + 1e-9
        assert min(high, 100) - 1e-9 <= result["ci"][1] <= 100
    assert table["abc"]["against_reference"] is None
    difference = table["ice"]["against_reference"]["difference"]
    assert difference == pytest.approx(table["ice"]["mean"] - table["abc"]["mean"])


def test_leaving_out_low_scores_does_not_lift_guessers_above_chance(report_of):
    rng = np.random.default_rng(0)
    answers = pd.DataFrame(
        {
            "participant": np.arange(200).repeat(20),
            "method": ["a", "b"] * 2000,
            "score": (rng.random(4000) < 1 / 3).astype(int),
        }
    )
    for result in report_of(answers)["main_table"].values():
        assert result["ci"][0] > 100 / 3  # those who are left seem to know something
        assert result["against_chance"]["p"] > 0.05


def test_with_a_primary_condition_holm_corrects_over_its_pairs_alone(report_of):
    every, primary = report_of(three_methods()), report_of(three_methods(), "--primary", "ICE")
    tests = {key: test for key, test in primary.items() if key.startswith("verdict_")}
    assert list(tests) == ["verdict_ice_vs_abc", "verdict_ice_vs_craft"]
    low, high = sorted(tests.values(), key=lambda test: test["p"])
    assert (low["p_holm"], high["p_holm"]) == pytest.approx(
        (2 * low["p"], max(2 * low["p"], high["p"]))
    )
    shown, before = primary["main_table"]["abc"]["against_reference"], every["verdict_abc_vs_ice"]
    assert [shown["difference"], shown["p"], *shown["ci"]] == pytest.approx(
        [before["difference"], before["p"], *before["ci"]]
    )


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("pqr"),
            st.sampled_from(["dog", "cat"]),
            st.sampled_from("123"),
            st.sampled_from(["", "?", "Fur!", "furry ears", "ear", "草", "EARS  fur"]),
        ),
        min_size=8,
        max_size=40,
    )
)
def test_agreement_is_the_mean_cosine_of_other_players_on_one_concept_less_on_two(said):
    columns = ["participant", "class", "concept", "description", "method", "score"]
    answers = as_answers(categorical_frame([(*row, "m", 1) for row in said], columns))

    def trigrams(text):
        words = text.lower().replace("!", "").replace("?", "").split()
        return {f" {word} "[start : start + 3] for word in words for start in range(len(word))}

    described = [(*row[:3], trigrams(row[3])) for row in said if trigrams(row[3])]
    for _, row in agreement_of(answers, ["m"], []).by_concept.iterrows():
        cosines = {True: [], False: []}
        for (player, name, concept, a), (other, its_class, its_concept, b) in permutations(
            described, 2
        ):
            if (
                (name, concept) == (row["class"], row["concept"])
                and player != other
                and name == its_class
            ):
                cosines[concept == its_concept].append(100 * len(a & b) / (len(a) * len(b)) ** 0.5)
        expected = [fmean(cosines[is_same] or [np.nan]) for is_same in (True, False)]
        assert [row["within"], row["between"]] == pytest.approx(expected, nan_ok=True, abs=1e-9)


def test_no_label_is_cut_off_or_changed_and_a_method_keeps_its_colour(tmp_path):
    long_name = "vit_small_patch16_224.augreg_in21k_ft_in1k/" + "W" * 30
    names = {"abc": "CoherentICE", "ice": long_name}
    answers = three_methods().assign(
        method=lambda table: table["method"].astype(str).replace(names)
    )
    answers.assign(simulated=True).to_csv(tmp_path / "a.csv")
    report = analyse(*read_answers(tmp_path / "a.csv"))
    for plot in PLOTS.values():
        with layout.matplotlib.rc_context(layout.STYLE):
            figure = plot.draw(report)
            FigureCanvasAgg(figure).draw()
        for text in figure.texts:
            box = text.get_window_extent()
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
            assert not any(box.overlaps(axes.bbox) for axes in figure.axes), text
        written = "".join(text.get_text() for text in figure.findobj(Text)).replace("\n", "")
        assert all(name in written for name in ("CoherentICE", "CRAFT", long_name))
    assert report.colours["craft"] == METHOD_COLOURS["craft"]
