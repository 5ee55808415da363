"""How often each test calls a difference, in simulated studies of equal and of unequal methods.

python benchmarks/false_positives.py [STUDIES]
"""

import sys
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
from simulated_studies import Design, Truth, analysed, simulate

from studyapp.analysis.comparisons import LEVEL, Comparison, holm, paired, welch
from studyapp.analysis.verdict import side_of, verdict

CONCEPTS_A_CLASS = 7
LEAD = 0.8  # logits, or about 12 points


def calls(answers: pd.DataFrame, with_table: bool) -> dict[str, bool]:
    """Whether each test finds any difference, after Holm's correction."""
    sides = [side_of(rows) for _, rows in analysed(answers).groupby("method")]
    pairs = list(combinations(sides, 2))
    verdicts = [verdict(first, second) for first, second in pairs]
    families: dict[str, list[Comparison]] = {
        "verdict": [found.over_classes for found in verdicts],
        "these classes": [found.on_these_classes for found in verdicts],
    }
    if with_table:
        families["Welch"] = [welch(a.player_means, b.player_means) for a, b in pairs]
        families["paired"] = [paired(a.player_means, b.player_means) for a, b in pairs]
    return {
        name: min(holm([1.0 if test.p is None else test.p for test in tests])) < LEVEL
        for name, tests in families.items()
    }


def rates(design: Design, truth: Truth, studies: int, with_table: bool = False) -> pd.Series:
    rng = np.random.default_rng(list(repr((design, truth)).encode()))
    found = [calls(simulate(rng, design, truth), with_table) for _ in range(studies)]
    return pd.DataFrame(found).mean()


def main(studies: int) -> None:
    print(
        "| Classes | SD | Verdict | Uneven | 30 players | These classes | Welch | Paired | Power |"
    )
    print("|--:" * 9 + "|")
    for classes, class_sd in product((3, 5, 10, 20), (0, 0.3, 0.5)):
        usual = Design(classes, concepts=CONCEPTS_A_CLASS * classes)
        equal = Truth(class_sd=class_sd)
        found = rates(usual, equal, studies, with_table=True)
        row = [
            found["verdict"],
            rates(replace(usual, unequal=True, dropouts=0.3), equal, studies)["verdict"],
            rates(replace(usual, players=30), equal, studies)["verdict"],
            *found[["these classes", "Welch", "paired"]],
            rates(usual, replace(equal, lead=LEAD), studies // 4)["verdict"],
        ]
        cells = " | ".join(f"{rate:.1%}" for rate in row)
        print(f"| {classes} | {class_sd} | {cells} |", flush=True)
    hard_cases = {
        "Two classes, SD 0.5": (Design(2, concepts=14), Truth(class_sd=0.5)),
        "Three methods, SD 0.5": (Design(methods=3, ring=66, run=13), Truth(class_sd=0.5)),
        "30 players who differ by method (SD 1)": (Design(20, 30, 140), Truth(player_sd=1)),
        "One class": (Design(1, concepts=10, ring=20), Truth(class_sd=0)),
    }
    for name, (design, truth) in hard_cases.items():
        print(f"{name}: {rates(design, truth, studies)['verdict']:.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
