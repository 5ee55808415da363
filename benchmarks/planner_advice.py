"""How often the planner's advice from a pilot of 20 players reaches the power that it states.

python benchmarks/planner_advice.py [PILOTS]

Each advice is judged by the power formula at the true SDs, which a huge study gives. The last two
columns check that formula against the verdict itself, in simulated studies of the median advice.
"""

import sys
from itertools import product

import numpy as np
from false_positives import LEAD, rates
from simulated_studies import Design, Truth, advice_from_pilot, true_assumptions

from studyapp.analysis.power import plausible_variances, power

PILOT = Design(classes=5, players=20)
STUDIES = 500
TRUTHS = {
    "0": Truth(LEAD, class_sd=0),
    "0.3": Truth(LEAD, class_sd=0.3),
    "0.5": Truth(LEAD, class_sd=0.5),
    "0.3, others larger": Truth(LEAD, 0.3, concept_sd=1, question_sd=0.8, player_sd=0.6),
}


def main(pilots: int) -> None:
    print("| Asked for | SD | Reaches 80% | Median advice | Its power | Simulated |")
    print("|--:" * 6 + "|")
    for growth, (name, truth) in product((1, 4), TRUTHS.items()):
        rng, real = np.random.default_rng(growth), true_assumptions(truth)
        variances = plausible_variances(real)
        advice = [
            advice_from_pilot(rng, PILOT, truth, real.plan.difference, growth)
            for _ in range(pilots)
        ]
        powers = np.array([power(plan, variances, players)[0] for plan, players in advice])
        median = int(np.argsort(powers)[pilots // 2])
        plan, players = advice[median]
        study = Design(plan.classes, players, plan.concepts, ring=plan.pool // plan.methods)
        print(
            f"| {growth * PILOT.classes} classes | {name} | {np.mean(powers >= plan.power):.0%} "
            f"| {plan.classes} classes, {players} players | {powers[median]:.0%} "
            f"| {rates(study, truth, STUDIES)['verdict']:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
