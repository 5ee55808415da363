"""How well concepts rebuild a logit. The poster gives no formula for Faith; this one is ours."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import signal
from torch import Tensor

from extraction.factorize import encode_positions
from extraction.inference.head import Head
from extraction.results import Faith

MIN_PHOTOS = 36  # for a window of 8
SHUFFLES = 200
Logits = NDArray[np.float64]


def faith_of(
    head: Head, batches: Iterable[Tensor], bases: Sequence[Tensor], class_index: int, seed: int
) -> list[Faith]:
    """For each H (d, r) in `bases`, from batches of activations.

    Logits are measured from f(0), so that the head's bias plays no part.
    """

    def logits(features: Tensor) -> Tensor:
        rebuilt = (torch.einsum("nrhw,dr->ndhw", encode_positions(features, h), h) for h in bases)
        values = torch.stack([head.logits(one)[:, class_index] for one in (features, *rebuilt)])
        return values - head.logits(torch.zeros_like(features[:1]))[0, class_index]

    true, *approximate = torch.cat([logits(batch) for batch in batches], 1).double().cpu().numpy()
    return [score(true, one, seed) for one in approximate]


def random_directions(like: Tensor, seed: int) -> Tensor:
    """A control that knows nothing of the photos."""
    return torch.rand(like.shape, generator=torch.Generator().manual_seed(seed)).to(like)


def score(true: Logits, approximate: Logits, seed: int) -> Faith:
    """Each part is None where it is undefined."""
    size = abs(true.mean())
    fidelity = float(np.clip(1 - np.abs(true - approximate).mean() / size, 0, 1)) if size else None
    if not (np.ptp(true) and np.ptp(approximate)):
        return Faith(fidelity, None, None, None)
    coherence = _coherence(true, approximate, seed) if len(true) >= MIN_PHOTOS else None
    faith = None if fidelity is None or coherence is None else (fidelity + coherence) / 2
    return Faith(fidelity, coherence, faith, float(np.corrcoef(true, approximate)[0, 1]))


def _coherence(true: Logits, approximate: Logits, seed: int) -> float | None:
    """Magnitude-squared coherence, averaged over frequencies and over orders of the photos."""
    orders = np.tile(np.arange(len(true)), (SHUFFLES, 1))
    orders = np.random.default_rng(seed).permuted(orders, axis=1)
    # Eight overlapping windows. SciPy's default would take one, and always give 1.
    with np.errstate(invalid="ignore", divide="ignore"):
        _, values = signal.coherence(true[orders], approximate[orders], nperseg=2 * len(true) // 9)
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else None
