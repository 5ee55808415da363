"""The planner, against studies with a known truth."""

import re
from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.simulated_studies import (
    Design,
    Truth,
    advice_from_pilot,
    analysed,
    simulate,
    true_assumptions,
)
from studyapp.analysis.assumptions import Assumptions, Plan, Spread
from studyapp.analysis.pilot import assumptions_from, measured_variances
from studyapp.analysis.planning import advise, need
from studyapp.analysis.power import plausible_variances, power
from studyapp.analysis.presentation.planner import what_a_design_can_find
from studyapp.analysis.verdict import side_of, verdict

TRUTH = Truth(lead=0.8, class_sd=0.4)


@pytest.fixture(scope="module")
def real():
    return true_assumptions(TRUTH)


def pilot(players, seed=0, **design):
    return simulate(np.random.default_rng(seed), Design(players=players, **design), TRUTH)


def test_a_large_pilot_gives_back_the_spread_that_made_it():
    spread = Spread(14, ease_sd=9, concept_sd=12, question_sd=8, player_sd=10, answer_sd=30)
    answers = analysed(pilot(3000, classes=300, concepts=1500, ring=4500))
    rng = np.random.default_rng(0)

    def effect(sd, *keys):
        group = answers.groupby(list(keys)).ngroup()
        return rng.normal(0, sd, group.max() + 1)[group]

    answers["percent"] = (
        effect(spread.class_sd / 2**0.5, "class", "method")
        + effect(spread.ease_sd, "class")
        + effect(spread.concept_sd, "concept_id")
        + effect(spread.question_sd, "question_id")
        + effect(9, "participant")
        + effect(spread.player_sd / 2**0.5, "participant", "method")
        + rng.normal(0, spread.answer_sd, len(answers))
    )
    found = {name: variance**0.5 for name, variance in measured_variances(answers).items()}
    assert found == pytest.approx(asdict(spread), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "truth"), [(12, TRUTH), (1, replace(TRUTH, class_sd=0))])
def test_the_planners_number_of_players_gives_its_power(real, classes, truth):
    plan, variances = replace(real.plan, classes=classes, concepts=84), plausible_variances(real)
    players = need(plan, variances).players
    assert power(plan, variances, players - 1) < 0.8 <= power(plan, variances, players)
    rng, design = np.random.default_rng(0), Design(classes, players, concepts=84)
    studies = [analysed(simulate(rng, design, truth)).groupby("method") for _ in range(200)]
    found = [verdict(*(side_of(rows) for _, rows in sides)).over_classes.p for sides in studies]
    assert np.mean(np.less(found, 0.05)) == pytest.approx(0.8, abs=0.07)


def test_advice_from_pilots_of_twenty_reaches_its_power_in_four_of_five(real):
    rng, variances = np.random.default_rng(0), plausible_variances(real)
    advice = [
        advice_from_pilot(rng, Design(players=20), TRUTH, real.plan.difference, growth=4)
        for _ in range(20)
    ]
    assert np.mean([power(plan, variances, players) >= 0.8 for plan, players in advice]) >= 0.8
    least = need(advice[0][0], variances).players
    assert np.median([players for _, players in advice]) < 3 * least


def test_a_tiny_pilot_stays_near_the_assumptions_and_a_large_one_narrows_the_range():
    for seed in range(5):
        tiny = assumptions_from(analysed(pilot(6, seed)))
        for name, assumed in asdict(Spread()).items():
            assert getattr(tiny.spread, name) > 0.75 * assumed

    def range_after(answers):
        plan = Plan(classes=30, concepts=210, pool=1200)
        advice = advise(replace(assumptions_from(analysed(answers)), plan=plan))
        return advice.cautious.players / advice.hopeful.players

    assert range_after(pilot(6)) > range_after(pilot(400, classes=40, concepts=280, ring=800)) > 1


def test_the_command_gives_a_range_from_a_pilot_and_takes_given_figures_as_exact(run_on):
    design = ("--classes", 20, "--concepts", 140, "--pool", 800)
    text = run_on("power", pilot(20), *design)
    low, high = re.search(r"from (\d+) players to (\d+) \(80% range\)", text).groups()
    assert int(low) < int(high)
    assert f"You need {high} analysed players" in text
    sds = [f"--{name.replace('_', '-')}={sd}" for name, sd in asdict(Spread()).items()]
    assert "range" not in run_on("power", pilot(20), *design, *sds)


@pytest.mark.parametrize(
    ("plan", "limit"),
    [
        (Plan(concepts=500, pool=40), "pool"),
        (Plan(classes=20, concepts=20, difference=9), "concepts"),
        (Plan(classes=3, concepts=300, pool=2400), "classes"),
        (Plan(classes=1, concepts=8), "concepts"),
    ],
)
def test_it_names_the_limit_that_binds_and_a_design_that_lifts_it(plan, limit):
    remedy = advise(Assumptions(plan)).remedy
    assert remedy.limit == limit
    assert getattr(remedy.need.plan, limit) > getattr(plan, limit)
    assert (remedy.need.plan.classes == plan.classes) == (limit != "classes")
    assert power(remedy.need.plan, plausible_variances(Assumptions()), remedy.need.players) >= 0.8


def test_the_audits_sentence_says_what_a_design_finds_and_that_classes_decide():
    text = what_a_design_can_find(5, 35, 200, 40, 2, 216)
    now, doubled = map(int, re.findall(r"about (\d+) points", text))
    plan = Plan(now, classes=5, concepts=35)
    assert power(plan, plausible_variances(Assumptions()), 216) == pytest.approx(0.8, abs=0.04)
    assert doubled < now
    assert "Classes decide the power" in text
    assert "that class only" in what_a_design_can_find(1, 5, 12, 4, 2, None)
    assert "at least two" in what_a_design_can_find(2, 10, 40, 20, 2, 1)
