"""How well concepts rebuild a logit. The poster gives no formula for Faith; this one is ours."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import signal
from torch import Tensor

from extraction.dictionaries.control import random_directions
from extraction.dictionaries.interface import Dictionary
from extraction.inference.head import Head
from extraction.metrics.results import Faith
from extraction.models.activations import Activations

MIN_PHOTOS = 36  # for a window of 8
SHUFFLES = 200
Logits = NDArray[np.float64]


def faith_of(
    head: Head,
    batches: Iterable[Activations],
    dictionaries: Sequence[Dictionary],
    class_index: int,
    seed: int,
) -> list[Faith]:
    """Of each dictionary. Logits are measured from f(0), so that the head's bias plays no part."""

    def logits(batch: Activations) -> Tensor:
        """The true ones, then each dictionary's: (1 + dictionaries, n)."""
        rows = [head.logits(batch)[:, class_index]]
        for dictionary in dictionaries:
            rebuilt = dictionary.decode_grid(dictionary.encode_grid(batch.grid))
            rows.append(head.logits(batch.with_grid(rebuilt))[:, class_index])
        return torch.stack(rows) - head.logits(batch.blank())[:, class_index]

    true, *rebuilt = torch.cat([logits(batch) for batch in batches], 1).cpu().double().numpy()
    return [score(true, approximate, seed) for approximate in rebuilt]


def with_random_directions(dictionary: Dictionary, is_signed: bool, seed: int) -> Dictionary:
    """A control that knows nothing of the photos."""
    fitted = dictionary.directions
    drawn = random_directions(fitted.shape, is_signed, seed)
    return replace(dictionary, directions=torch.from_numpy(drawn).to(fitted))


def score(true: Logits, approximate: Logits, seed: int) -> Faith:
    """Each part is None where it is undefined."""
    fidelity = coherence = faith = pearson = None
    if true.mean() != 0:
        relative_error = np.abs(true - approximate).mean() / abs(true.mean())
        fidelity = float(np.clip(1 - relative_error, 0, 1))
    if np.ptp(true) > 0 and np.ptp(approximate) > 0:
        pearson = float(np.corrcoef(true, approximate)[0, 1])
        if len(true) >= MIN_PHOTOS:
            coherence = _coherence(true, approximate, seed)
    if fidelity is not None and coherence is not None:
        faith = (fidelity + coherence) / 2
    return Faith(fidelity, coherence, faith, pearson)


def _coherence(true: Logits, approximate: Logits, seed: int) -> float | None:
    """Magnitude-squared coherence, averaged over frequencies and over orders of the photos."""
    orders = np.tile(np.arange(len(true)), (SHUFFLES, 1))
    orders = np.random.default_rng(seed).permuted(orders, axis=1)
    # Eight overlapping windows. SciPy's default would take one, and always give 1.
    with np.errstate(invalid="ignore", divide="ignore"):
        _, values = signal.coherence(true[orders], approximate[orders], nperseg=2 * len(true) // 9)
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else None
