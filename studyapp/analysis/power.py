"""The chance that the verdict finds a given difference."""

from dataclasses import asdict, dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, nctdtr, ndtr, stdtrit

from studyapp.analysis.assumptions import Assumptions, Plan

Floats = NDArray[np.float64]
DRAWS = 400
QUANTILES = (np.arange(40) + 0.5) / 40  # the nodes of an integral over a distribution


@dataclass(frozen=True)
class Variances:
    """The squares of a Spread, with one entry for each truth that is thought possible."""

    of_class: Floats
    of_ease: Floats
    of_concept: Floats
    of_question: Floats
    of_player: Floats
    of_answer: Floats


def plausible_variances(assumed: Assumptions) -> Variances:
    """The one truth that was given, or seeded draws from what a pilot leaves open."""
    rng, count = np.random.default_rng(0), DRAWS if assumed.spread_df else 1
    drawn = {}
    for name, sd in asdict(assumed.spread).items():
        variances = np.full(count, float(sd) ** 2)
        if df := assumed.spread_df.get(name):
            # Evenly spaced quantiles of the scaled inverse chi-squared, in a random order.
            variances *= df / chdtri(df, (rng.permutation(count) + 0.5) / count)
        drawn[f"of_{name.removesuffix('_sd')}"] = variances
    return Variances(**drawn)


def power(plan: Plan, variances: Variances, players: int) -> Floats:
    """For each of the truths."""
    # What one method's answers cover. The pool can be too small to show all the material.
    answers = players * plan.questions / plan.methods
    questions = min(plan.pool / plan.methods, answers)
    concepts = min(plan.concepts, questions)
    classes = min(plan.classes, int(concepts))
    if concepts < 2:
        return np.zeros_like(variances.of_answer)
    alpha = plan.alpha / (plan.tests or comb(plan.methods, 2))  # Holm's strictest step

    noise = variances.of_answer / answers
    material = variances.of_concept / concepts + variances.of_question / questions
    by_player = variances.of_player / players
    # The interval on these classes counts what classes differ in as variation between concepts.
    of_classes = (variances.of_ease + variances.of_class / 2) * (1 - 1 / classes)
    by_concept = material + of_classes / concepts
    narrow = by_player + 2 * (noise + by_concept)
    narrow_df = narrow**2 / (
        (by_player + 2 * noise) ** 2 / (players - 1)
        + 2 * (by_concept + noise) ** 2 / (concepts - 1)
    )
    narrow_t = stdtrit(narrow_df, 1 - alpha / 2)
    if classes == 1:
        missed = nctdtr(narrow_df, plan.difference / np.sqrt(narrow), narrow_t)
        return np.asarray(1 - np.nan_to_num(missed))  # undefined only far out in the tail

    # The difference must clear both intervals. That over classes has a chi-squared variance.
    by_class = variances.of_class / classes + 2 * (material + noise)
    luck = chdtri(classes - 1, QUANTILES)[:, None] / (classes - 1)
    class_t = stdtrit(np.minimum(classes - 1, narrow_df), 1 - alpha / 2)
    margin = np.maximum(class_t * np.sqrt(by_class * luck + by_player), narrow_t * np.sqrt(narrow))
    clears = ndtr((plan.difference - margin) / np.sqrt(by_class + by_player))
    return np.asarray(clears.mean(axis=0))
