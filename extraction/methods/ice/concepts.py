"""ICE's fit: directions, their weights, and the highlighted region of each one's best photos."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from extraction.attribution.weights import concept_weights
from extraction.data.heat_maps import upsample
from extraction.dictionaries.cosines import Vectors, coherence
from extraction.dictionaries.interface import Factors
from extraction.errors import ExtractionError
from extraction.inference.head import Head, build_head
from extraction.methods.fit_result import FitResult, FittedConcept, best_first
from extraction.methods.interface import FitInput
from extraction.models.activations import Activations
from extraction.progress import track

if TYPE_CHECKING:
    from extraction.methods.ice import Ice

MAX_BYTES = 8 * 10**9
PROTOTYPES = 10  # a concept's photos that are kept whole, with their heat maps
WEIGHT_BATCH = 16


def find_concepts(settings: Ice, data: FitInput) -> FitResult:
    """The concepts come in FeatureRank order: by falling weight, or with an encoder by presence."""
    head = None if data.class_index is None else build_head(data.engine.cut, data.engine.device)
    activations = _all_activations(data)
    grids = activations.grid
    positions = grids.transpose(0, 1).flatten(1).numpy().T
    [factors] = data.factorize(positions, [settings.rank])
    # (r, n, h, w)
    maps = factors.coefficients.T.reshape(settings.rank, -1, *grids.shape[2:])
    photo_scores = Factors(maps.mean((2, 3)).T, factors.directions).scores()
    weights = None
    if head and data.class_index is not None:
        directions = factors.directions.to(data.engine.device)
        weights = _mean_weights(head, activations, directions, data.class_index).cpu().numpy()

    concepts, boxes = [], []
    photo_indices: list[int] = []
    for component in best_first(
        photo_scores.mean(1) if weights is None else weights, settings.rank
    ).tolist():
        scores = photo_scores[component]
        best = best_first(scores, settings.patches)
        best = best[scores[best] > 0]
        if len(best) < 2:
            raise ExtractionError(
                f"These photos hold fewer than {settings.rank} concepts; lower --ice-rank."
            )
        best_maps = maps[component, best]
        heat, highlights = _highlight(best_maps, data.engine.side, settings.threshold)
        concepts.append(
            FittedConcept(
                components=(component,),
                patches=len(photo_indices) + np.arange(len(best)),
                scores=scores[best],
                coherence=coherence(_region_vectors(grids[best], best_maps, settings.threshold)),
                weight=None if weights is None else float(weights[component]),
                heat_maps=list(heat[:PROTOTYPES].numpy()),
            )
        )
        photo_indices += best.tolist()
        boxes.append(highlights)
    return FitResult(
        concepts=concepts,
        directions=factors.direction_rows(),
        photo_indices=np.array(photo_indices),
        boxes=np.concatenate(boxes),
        candidate_count=len(data.photos),
        heat_level=settings.threshold,
    )


def _all_activations(data: FitInput) -> Activations:
    """On the host. In memory the grid is (d, n, h, w), which NMF uses without a copy."""
    channels, height, width = data.engine.cut.grid_shape
    photo_bytes = 4 * math.prod(data.engine.cut.grid_shape)
    if len(data.photos) * photo_bytes > MAX_BYTES:
        raise ExtractionError(
            f"ICE holds all activations at once, and its limit of {MAX_BYTES // 10**9} GB is "
            f"reached at {MAX_BYTES // photo_bytes} photos with this layer. Lower --max-images."
        )
    grids = torch.empty(channels, len(data.photos), height, width).transpose(0, 1)
    tokens = []
    done = 0
    for batch in data.engine.activations(data.photos):
        grids[done : done + len(batch)] = batch.grid.cpu()
        tokens.append(batch.tokens.cpu())
        done += len(batch)
    return Activations(grids, torch.cat(tokens))


def _mean_weights(
    head: Head, activations: Activations, directions: Tensor, class_index: int
) -> Tensor:
    """Each direction's weight for the class, averaged over the photos: (r,)."""
    batches = activations.split(WEIGHT_BATCH)
    weights = [
        concept_weights(head, batch.to(directions.device), directions, [class_index])
        for batch in track(batches, "ICE weights", len(batches), unit="batch")
    ]
    return torch.cat(weights).mean(0)[:, 0]


def _highlight(maps: Tensor, side: int, threshold: float) -> tuple[Tensor, NDArray[np.int64]]:
    """The maps as shares of their upsampled maxima, and the box round each one's highlight."""
    large = upsample(maps, side)
    peaks = large.amax((1, 2), keepdim=True)
    highlighted = large > threshold * peaks
    columns, rows = highlighted.any(1).numpy(), highlighted.any(2).numpy()
    left, top = columns.argmax(1), rows.argmax(1)
    right, bottom = side - columns[:, ::-1].argmax(1), side - rows[:, ::-1].argmax(1)
    return maps / peaks, np.column_stack([left, top, right, bottom])


def _region_vectors(grids: Tensor, maps: Tensor, threshold: float) -> Vectors:
    """Each photo's activations summed over its highlighted positions: (n, d)."""
    highlighted = maps > threshold * maps.amax((1, 2), keepdim=True)
    return torch.einsum("ndhw,nhw->nd", grids, highlighted.float()).numpy()
