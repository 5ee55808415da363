"""Running the factorisation that suits a layer, where it is fastest."""

from collections.abc import Sequence
from math import ceil

import torch

from extraction.dictionaries import nmf, semi_nmf
from extraction.dictionaries.cosines import Vectors
from extraction.dictionaries.interface import Factors
from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.inference.memory import is_out_of_memory

RANKS_TOGETHER = 7  # in one worker's run, on a CPU


def factorize_rows(
    engine: Engine, vectors: Vectors, ranks: Sequence[int], seed: int
) -> list[Factors]:
    if max(ranks) > min(vectors.shape):
        raise ExtractionError(
            f"Cannot find {max(ranks)} concepts in {vectors.shape[0]} patches of "
            f"{vectors.shape[1]} channels. Use more photos, a wider layer or a lower rank."
        )
    factorize = semi_nmf.factorize if engine.cut.is_signed else nmf.factorize
    rows = torch.from_numpy(vectors)
    if engine.device.type != "cpu":
        try:
            return factorize(rows.to(engine.device), ranks, seed)
        except RuntimeError as error:
            if not is_out_of_memory(error):  # else the host has room
                raise
    # The ranks are dealt to the workers in turn, so that all finish at about the same time.
    count = ceil(len(ranks) / RANKS_TOGETHER)
    groups = [ranks[start::count] for start in range(count)]
    results = engine.workers.on_host(lambda group: factorize(rows, group, seed), groups)
    fits = [factors for group in results for factors in group]
    return sorted(fits, key=lambda factors: factors.directions.shape[1])
