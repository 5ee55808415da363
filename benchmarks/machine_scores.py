"""The machine player's scores for each method, and for the most promising other ABC settings.

python benchmarks/machine_scores.py PHOTOS NEGATIVES CLASS [CLASS ...]
"""

import sys
from pathlib import Path
from statistics import fmean

import extraction
from extraction import Abc, Craft, Ice, Peaks, Segmentation
from extraction.inference.devices import choose_device
from extraction.methods.interface import Method
from extraction.metrics.machine_player import MachinePlayer

QUESTIONS = 2000
VARIANTS: dict[str, Method] = {
    "ABC": Abc(),
    "Peaks": Peaks(),
    "CRAFT": Craft(),
    "ICE": Ice(),
    "ABC, segments 8, 15, 30 and patch side 160": Abc(
        Segmentation(segments=(8, 15, 30)), patch_side=160
    ),
    "ABC, always 8 clusters": Abc(Segmentation(clusters=(8, 8))),
}


def main(photos: str, negatives: str, *classes: str) -> None:
    player = MachinePlayer(choose_device("auto"))
    print(f"Machine player, percent (concepts): {', '.join(classes)}, mean")
    for name, method in VARIANTS.items():
        scores, cells = [], []
        for class_name in classes:
            bundle = extraction.fit(Path(photos, class_name), method, negatives=negatives)
            scores.append(100 * player.score(bundle, QUESTIONS, seed=0))
            cells.append(f"{scores[-1]:.1f} ({len(bundle.concepts)})")
        print(f"| {name} | {' | '.join(cells)} | {fmean(scores):.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
