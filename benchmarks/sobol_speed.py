"""Sobol indices through a head that is not linear: the polynomial beside Jansen's estimator.

python benchmarks/sobol_speed.py CRAFT_BUNDLE PHOTOS_OF_ITS_CLASS [COUNT]

An error is the largest difference from Jansen's estimator with eight times the points.
"""

import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from extraction import bundle
from extraction.attribution import sobol
from extraction.attribution.total_indices import DESIGNS, Function, by_jansen
from extraction.data.listing import list_files
from extraction.data.selection import select
from extraction.inference.head import build_head
from extraction.pipeline.stored.contents import StoredBundle
from extraction.pipeline.stored.explainer import open_dictionary
from extraction.pipeline.stored.network import open_engine
from extraction.settings import Hardware


def jansen(designs: int, function: Function, inputs: int, seed: int) -> torch.Tensor:
    return by_jansen(function, inputs, designs, seed)


def main(folder: str, photos: str, count: str = "4") -> None:
    stored = StoredBundle(bundle.load(folder))
    engine = open_engine(stored, None, Hardware())
    directions = stored.directions(engine.cut.channels)
    assert directions is not None
    dictionary = open_dictionary(stored, engine, directions)
    head = build_head(engine.cut, engine.device)
    explainer = sobol.Sobol(head, dictionary, list(range(len(directions))), seed=0)
    [batch] = engine.activations(select(list_files(Path(photos)), int(count), engine.cache).photos)

    def timed() -> tuple[torch.Tensor, float]:
        start = time.perf_counter()
        indices = explainer.attribute(batch, [stored.manifest.class_index or 0]).local
        return indices, (time.perf_counter() - start) / len(batch)

    results = {"conceptmatch": timed()}
    with patch.object(sobol, "total_indices", partial(jansen, DESIGNS)):
        results["Jansen"] = timed()
    with patch.object(sobol, "total_indices", partial(jansen, 8 * DESIGNS)):
        truth, _ = timed()
    for name, (indices, seconds) in results.items():
        print(f"{name}: {seconds:.2f} s a photo, error {(indices - truth).abs().max():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
