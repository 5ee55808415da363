"""How many players a design needs, and what to enlarge where no number is enough."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from studyapp.analysis.assumptions import (
    MAX_CLASSES,
    MAX_CONCEPTS,
    MAX_POOL,
    MAX_QUESTIONS,
    Assumptions,
    Plan,
)
from studyapp.analysis.power import Variances, plausible_variances, power

MAX_PLAYERS = 100_000
AFFORDABLE_PLAYERS = 300  # past this, a larger design is suggested
# Shares of the truths that a pilot leaves open, in which a number of players reaches the power.
CAUTIOUS, LIKELY, HOPEFUL = 0.9, 0.5, 0.1
GROWTH = (1.2, 1.4, 1.6, 1.8, 2, 2.4, 2.8, 3.2, 3.6, 4, 5, 6, 8, 10, 12, 16, 24, 32, 50, 100)
# A class has only so many concepts that mean anything: ten, or twice as many as planned.
CONCEPTS_A_CLASS, MOST_CONCEPT_GROWTH = 10, 2
QUESTIONS_A_CONCEPT = 4  # more add little


@dataclass(frozen=True)
class Need:
    plan: Plan
    players: int | None  # None where no number is enough
    ceiling: float  # the power with unlimited players


@dataclass(frozen=True)
class Remedy:
    limit: str  # "pool", "concepts" or "classes"
    need: Need  # of the smallest larger design that is affordable


@dataclass(frozen=True)
class Advice:
    """Without a pilot there is one truth, so the three needs are the same."""

    cautious: Need
    likely: Need
    hopeful: Need
    is_from_pilot: bool
    is_affordable: bool
    remedy: Remedy | None  # where it is not, and a larger design is
    alternatives: list[list[Need]]  # by amount of material, then by length of the game


def advise(assumed: Assumptions) -> Advice:
    plan, variances = assumed.plan, plausible_variances(assumed)
    is_affordable = _is_affordable(plan, variances)
    return Advice(
        cautious=need(plan, variances),
        likely=need(plan, variances, LIKELY),
        hopeful=need(plan, variances, HOPEFUL),
        is_from_pilot=bool(assumed.spread_df),
        is_affordable=is_affordable,
        remedy=None if is_affordable else remedy(plan, variances),
        alternatives=_alternatives(plan, variances),
    )


def need(plan: Plan, variances: Variances, share: float = CAUTIOUS) -> Need:
    """The fewest players who reach the plan's power in this share of the truths."""
    ceiling = _assured_power(plan, variances, MAX_PLAYERS, share)
    if ceiling < plan.power:
        return Need(plan, None, ceiling)
    counts = range(2, MAX_PLAYERS + 1)
    place = bisect_left(
        counts, plan.power, key=lambda players: _assured_power(plan, variances, players, share)
    )
    return Need(plan, counts[place], ceiling)


def remedy(plan: Plan, variances: Variances) -> Remedy | None:
    """The limit that binds is the cheapest whose lifting is enough."""
    for limit, larger in _larger_designs(plan):
        if _is_affordable(larger, variances):
            return Remedy(limit, need(larger, variances))
    return None


def smallest_difference(plan: Plan, variances: Variances, players: int) -> float | None:
    """That these players find with the plan's power, in points; None if there is none."""
    differences = [tenths / 10 for tenths in range(1, 1001)]

    def power_for(difference: float) -> float:
        return _assured_power(replace(plan, difference=difference), variances, players)

    place = bisect_left(differences, plan.power, key=power_for)
    return differences[place] if place < len(differences) else None


def with_more_classes(plan: Plan, factor: float) -> Plan:
    """Each new class brings its concepts and questions. A plan for one class stays with it."""
    classes = 1
    if plan.classes > 1:
        classes = min(round(plan.classes * factor), MAX_CLASSES)
        factor = classes / plan.classes
    return replace(_with_more_concepts(plan, factor), classes=classes)


def _with_more_concepts(plan: Plan, factor: float) -> Plan:
    concepts = min(round(plan.concepts * factor), MAX_CONCEPTS)
    return replace(_with_larger_pool(plan, factor), concepts=concepts)


def _with_larger_pool(plan: Plan, factor: float) -> Plan:
    if factor == 1:
        return plan
    return replace(plan, pool=min(ceil(plan.pool * factor / plan.methods) * plan.methods, MAX_POOL))


def _larger_designs(plan: Plan) -> Iterator[tuple[str, Plan]]:
    """With the limit that each lifts, from the cheapest."""
    useful_pool = QUESTIONS_A_CONCEPT * plan.concepts * plan.methods
    for factor in GROWTH:
        if plan.pool * factor <= useful_pool:
            yield "pool", _with_larger_pool(plan, factor)
    # More material is of no use unless the pool shows all of it.
    roomy = _with_larger_pool(plan, max(plan.concepts * plan.methods / plan.pool, 1))
    most_growth = max(MOST_CONCEPT_GROWTH, CONCEPTS_A_CLASS * plan.classes / plan.concepts)
    for factor in GROWTH:
        if factor <= most_growth or plan.classes == 1:
            yield "concepts", _with_more_concepts(roomy, factor)
    if plan.classes > 1:
        for factor in GROWTH:
            yield "classes", with_more_classes(roomy, factor)


def _is_affordable(plan: Plan, variances: Variances) -> bool:
    return _assured_power(plan, variances, AFFORDABLE_PLAYERS) >= plan.power


def _assured_power(
    plan: Plan, variances: Variances, players: int, share: float = CAUTIOUS
) -> float:
    return float(np.quantile(power(plan, variances, players), 1 - share))


def _alternatives(plan: Plan, variances: Variances) -> list[list[Need]]:
    """With 1, 2 and 4 times the material; with a half, a whole and a double game."""
    half = max(plan.questions // (2 * plan.methods), 1) * plan.methods
    lengths = sorted({half, plan.questions, 2 * plan.questions})
    lengths = [length for length in lengths if length <= min(plan.pool, MAX_QUESTIONS)]
    return [
        [need(replace(with_more_classes(plan, factor), questions=n), variances) for n in lengths]
        for factor in (1, 2, 4)
    ]
