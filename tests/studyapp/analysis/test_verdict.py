"""The verdict against its formulas, against R, and in studies with a known truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.simulated_studies import Design, Truth, analysed, simulate
from studyapp.analysis.comparisons import holm
from studyapp.analysis.verdict import side_of, verdict

DATA = Path(__file__).parents[2] / "data"  # reference_classes.R made the files on classes
WIDE, NARROW = "verdict_abc_vs_craft", "on_these_classes_abc_vs_craft"


def study(seed=0, truth=None, **design):
    design = Design(**{"players": 30, **design})
    return simulate(np.random.default_rng(seed), design, truth or Truth(lead=0.8, class_sd=0.8))


def verdict_of(answers):
    return verdict(*(side_of(rows) for _, rows in analysed(answers).groupby("method")))


def test_on_these_classes_the_variance_is_by_player_plus_by_concept_minus_by_both():
    answers = study(truth=Truth(concept_sd=2), players=7, classes=2, concepts=4, ring=12, run=6)
    answers = analysed(answers)
    means = answers.pivot_table("percent", "participant", "method")
    expected = (means["abc"] - means["craft"]).var() / len(means)
    for _, side in answers.groupby("method"):
        residuals = side["percent"] - side["percent"].mean()
        for sign, keys in ((1, ["concept"]), (-1, ["concept", "participant"])):
            for _, rows in side.groupby(keys):
                pull, leverage = residuals[rows.index].sum() / len(side), len(rows) / len(side)
                expected += sign * pull**2 / (1 - leverage)
    assert verdict_of(answers).on_these_classes.se ** 2 == pytest.approx(expected)


@pytest.mark.parametrize("name", ["equal", "unequal"])
def test_the_verdict_agrees_with_rs_mixed_model_with_a_class_by_method_term(report_of, name):
    ours = report_of(DATA / f"classes-{name}.csv", "--keep-below-chance")[WIDE]
    expected = json.loads((DATA / "expected_classes.json").read_text())[name]
    assert ours["difference"] == pytest.approx(expected["t_test"]["difference"], rel=1e-8)
    assert ours["p"] >= expected["t_test"]["p"]
    for figure, tolerance in {"difference": 0.03, "se": 0.06, "df": 0.06, "p": 0.15}.items():
        assert ours[figure] == pytest.approx(expected["mixed_model"][figure], rel=tolerance)


@pytest.mark.slow
def test_methods_that_differ_only_from_class_to_class_are_seldom_called_different():
    found = [verdict_of(study(seed, Truth(class_sd=0.8), players=60)) for seed in range(200)]
    assert np.mean([result.over_classes.p < 0.05 for result in found]) < 0.08
    assert np.mean([result.on_these_classes.p < 0.05 for result in found]) > 0.2


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_holds_the_narrow_interval_and_that_of_the_classes_t_test(seed):
    answers = study(seed, Truth(0.8, seed % 3 * 0.3), classes=2 + seed, unequal=seed % 2)
    found = verdict_of(answers)
    wide, narrow = found.over_classes, found.on_these_classes
    classes = analysed(answers).pivot_table("percent", "class", "method")
    for low, high in (narrow.ci, stats.ttest_rel(*classes.T.to_numpy()).confidence_interval()):
        assert wide.ci[0] - 1e-9 <= low < high <= wide.ci[1] + 1e-9
    assert wide.se >= narrow.se
    assert wide.ci == pytest.approx(stats.t.interval(0.95, wide.df, wide.difference, wide.se))


def test_classes_that_agree_exactly_leave_the_verdict_as_unsure_as_the_players(report_of):
    one_class = study(classes=1, concepts=5, ring=20, players=8)
    copies = [one_class.assign(**{"class": name}) for name in "abcde"]
    report = report_of(pd.concat(copies), "--keep-below-chance")
    assert (
        report[WIDE]["se"] >= report[NARROW]["se"] >= report["paired_abc_vs_craft"]["overall"]["se"]
    )
    assert report[WIDE]["p"] >= report[NARROW]["p"]


def test_what_a_player_favours_in_every_class_adds_to_the_variance_between_classes():
    leans, leads = np.array([-30.0, -10, 0, 15, 25]), np.array([-20.0, 0, 10, 30])
    rows = [
        (player, method, name, name, 50 + sign * (lean + lead) / 2)
        for player, lean in enumerate(leans)
        for name, lead in enumerate(leads)
        for method, sign in (("abc", 1), ("craft", -1))
    ]
    answers = pd.DataFrame(
        rows, columns=["participant", "method", "class", "concept_id", "percent"]
    )
    found = verdict(*(side_of(side) for _, side in answers.groupby("method")))
    assert found.over_classes.se**2 == pytest.approx(leans.var(ddof=1) / 5 + leads.var(ddof=1) / 4)


def test_one_class_under_two_models_is_still_one_class(report_of):
    answers = study(classes=4)
    report = report_of(
        answers.assign(model=answers["class"] // 2, **{"class": answers["class"] % 2})
    )
    assert (report["classes"], "the 2 classes" in report["verdict"][-1]) == (["0", "1"], True)
    assert report[WIDE]["difference"] == pytest.approx(report[NARROW]["difference"], abs=0.5)


def test_a_class_that_one_method_lacks_is_named_and_gives_it_no_lead(report_of):
    answers = study(truth=Truth(0, 0, 0, 0), players=100)
    answers = answers[(answers["class"] != 0) | (answers["method"] == "craft")]
    answers = answers.assign(score=answers["score"].where(answers["class"] != 0, 0))
    report = report_of(answers)
    assert report["paired_abc_vs_craft"]["overall"]["difference"] > 10
    assert abs(report[WIDE]["difference"]) < 3
    assert "compares the 4 classes that both have, and not 0." in " ".join(report["verdict"])


def test_players_need_not_meet_every_class(report_of):
    answers = study(players=60)
    answers = answers[answers["class"] == answers["participant"] % 5]
    classes = 100 * answers.pivot_table("score", "class", "method")
    ours = report_of(answers, "--keep-below-chance")[WIDE]
    assert ours["p"] >= stats.ttest_rel(classes["abc"], classes["craft"]).pvalue - 1e-12
    assert ours["difference"] == pytest.approx((classes["abc"] - classes["craft"]).mean())


def test_both_claims_are_worded_and_shown(run_on, report_of, tmp_path):
    wide, narrow, _ = report_of(DATA / "classes-unequal.csv")["verdict"]
    assert wide.startswith("There is no clear difference")
    assert narrow.startswith("On these classes only, players matched ABC's concepts better")
    outputs = [run_on("analyze", DATA / "classes-unequal.csv", "--out", tmp_path / "out")]
    for name in ("table.md", "details.tex", "differences.svg"):
        outputs.append((tmp_path / "out" / name).read_text())
    for text in outputs:
        assert "On these classes" in text
        assert "Verdict, over classes" in text


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda answers: answers.drop(columns="class"), (), "names no classes"),
        (lambda answers: answers.assign(**{"class": "daisy"}), (), "on one class"),
        (lambda answers: answers, ("--class", 2), "on one class"),
        (lambda answers: answers.assign(**{"class": answers["method"]}), (), "fewer than two"),
    ],
)
def test_without_two_classes_the_narrow_claim_is_all_that_can_be_said(
    report_of, change, options, reason
):
    report = report_of(change(study()), *options)
    assert report[WIDE] == report[NARROW]
    assert reason in report["verdict"][-1]
    assert "all that can be said" in report["verdict"][-1]
    assert "classes" not in report["sampled"]


@pytest.mark.parametrize("family", ["verdict", "on_these_classes"])
def test_holm_corrects_each_interval_over_the_pairs(report_of, family):
    report = report_of(study(methods=3))
    tests = [report[f"{family}_{pair}"] for pair in ("abc_vs_craft", "abc_vs_ice", "craft_vs_ice")]
    assert [test["p_holm"] for test in tests] == holm([test["p"] for test in tests])


def test_a_filtered_figure_says_what_it_is_filtered_to(run_on, tmp_path):
    answers = study().assign(expert=True).replace({"class": {2: "daisy"}})
    run_on("analyze", answers, "--class", "daisy", "--expertise", "experts", "--out", tmp_path)
    for name in ("scores", "differences", "concepts"):
        assert "Filtered to: experts, daisy." in (tmp_path / f"{name}.svg").read_text()
