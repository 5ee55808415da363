"""Studies with a known truth, whose questions are dealt as the app deals them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from studyapp.analysis.assumptions import Assumptions, Plan, Spread
from studyapp.analysis.pilot import assumptions_from, measured_variances
from studyapp.analysis.planning import need, remedy, with_more_classes
from studyapp.analysis.power import plausible_variances
from studyapp.design.dealing import run_of_slots, usual_start

METHODS = ("abc", "craft", "ice")
# Effects are in logits, and as large as in tests/data/reference.R.
EASE = 1.6
SKILL_SD = 0.6
CLASS_EASE_SD = 0.4
SHARE_OF_HEDGES = 0.08


@dataclass(frozen=True)
class Truth:
    lead: float = 0.0  # of the first method
    class_sd: float = 0.3  # of one method's ease in one class
    concept_sd: float = 0.7
    question_sd: float = 0.5
    player_sd: float = 0.3  # of one player's skill with one method


@dataclass(frozen=True)
class Design:
    classes: int = 5
    players: int = 216
    concepts: int = 35  # of each method
    ring: int = 100  # the pool's questions of each method
    run: int = 20  # a player's questions of each method
    methods: int = 2
    unequal: bool = False  # the largest class has five times the questions of the smallest
    dropouts: float = 0.0  # the share of players who leave, and take their questions with them


def simulate(rng: np.random.Generator, design: Design, truth: Truth) -> pd.DataFrame:
    """The answers of the players who finish, with the columns of an export."""
    slots = _deal(design.players, design.run, design.ring)
    slots = slots[rng.random(design.players) >= design.dropouts]
    player, slot = np.arange(len(slots)).repeat(design.run), slots.ravel()
    class_of, concept_of = _material(design)
    shared = (
        rng.normal(EASE, SKILL_SD, len(slots))[player]
        + rng.normal(0, CLASS_EASE_SD, design.classes)[class_of[slot]]
    )
    scores = []
    for method in range(design.methods):
        lead = truth.lead / 2 if method == 0 else -truth.lead / 2
        ease_of_slot = (
            rng.normal(lead, truth.class_sd, design.classes)[class_of]
            + rng.normal(0, truth.concept_sd, concept_of.max() + 1)[concept_of]
            + rng.normal(0, truth.question_sd, design.ring)
        )
        logits = shared + ease_of_slot[slot] + rng.normal(0, truth.player_sd, len(slots))[player]
        is_right = rng.random(len(slot)) < expit(logits)
        scores.append(is_right * np.where(rng.random(len(slot)) < SHARE_OF_HEDGES, 0.5, 1))
    names = {
        "participant": player,
        "class": class_of[slot],
        "concept": concept_of[slot],
        "question": slot,
    }
    answers = pd.DataFrame({name: np.tile(codes, design.methods) for name, codes in names.items()})
    method_codes = np.arange(design.methods).repeat(len(slot))
    answers["method"] = pd.Categorical.from_codes(method_codes, pd.Index(METHODS[: design.methods]))
    answers["score"] = np.concatenate(scores)
    return answers


def analysed(answers: pd.DataFrame) -> pd.DataFrame:
    """With the columns that the analysis derives, and without the players below chance."""
    offset = answers["method"].cat.codes.astype(int) * (
        answers[["concept", "question"]].to_numpy().max() + 1
    )
    answers = answers.assign(
        percent=100 * answers["score"],
        concept_id=offset + answers["concept"],
        question_id=offset + answers["question"],
    )
    return answers[answers.groupby("participant")["score"].transform("mean") >= 1 / 3]


def true_assumptions(truth: Truth) -> Assumptions:
    """A truth's difference and SDs in percentage points, from a huge study."""
    classes = 1500
    design = Design(classes, players=10 * classes, concepts=7 * classes, ring=21 * classes)
    answers = analysed(simulate(np.random.default_rng(0), design, truth))
    first, second = answers.groupby("method")["percent"].mean()
    sds = {name: variance**0.5 for name, variance in measured_variances(answers).items()}
    return Assumptions(Plan(difference=first - second), Spread(**sds))


def advice_from_pilot(
    rng: np.random.Generator, pilot: Design, truth: Truth, difference: float, growth: int = 1
) -> tuple[Plan, int]:
    """The players for `growth` times the pilot's material, or for the larger design advised."""
    assumed = assumptions_from(analysed(simulate(rng, pilot, truth)))
    assert assumed is not None
    plan = with_more_classes(replace(assumed.plan, difference=difference), growth)
    variances = plausible_variances(assumed)
    advice = need(plan, variances)
    if advice.players is None and (larger := remedy(plan, variances)):
        advice = larger.need
    assert advice.players is not None
    return advice.plan, advice.players


@cache
def _deal(players: int, run: int, ring: int) -> NDArray[np.int64]:
    starts = [usual_start(player, run, ring, seed=0) for player in range(players)]
    return np.array([run_of_slots(start, run, ring) for start in starts])


@cache
def _material(design: Design) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each slot's class and concept. Slots take the classes in turn, and their concepts too."""
    shares = np.geomspace(1, 5 if design.unequal else 1, design.classes)
    class_of, concept_of = np.zeros((2, design.ring), np.int64)
    taken = np.zeros(design.classes, np.int64)
    concepts_a_class = max(round(design.concepts / design.classes), 1)
    for slot in range(design.ring):
        turn = int(np.argmin(taken / shares))
        class_of[slot] = turn
        concept_of[slot] = turn * concepts_a_class + taken[turn] % concepts_a_class
        taken[turn] += 1
    return class_of, concept_of
