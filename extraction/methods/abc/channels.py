"""Condensing a photo's feature maps into a few cluster maps."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
lazy from sklearn.decomposition import PCA  # which would add a second to every start
lazy from sklearn.manifold import TSNE

from extraction.methods.abc.ward import BLOCK, Floats, Indices, ward_cuts
from extraction.onednn import product

if TYPE_CHECKING:
    from extraction.methods.abc import Segmentation


def rectified(grid: Floats) -> Floats:
    """A signed layer's (d, h, w) as (2d, h, w): each channel above its median, and below it.

    Positions are first scaled to unit length, or every map would peak at the few long ones.
    """
    units = grid / np.linalg.norm(grid, axis=0).clip(1e-30)
    centred = units - np.median(units, axis=(1, 2), keepdims=True)
    halves: Floats = np.concatenate([centred, -centred]).clip(min=0)
    return halves


def cluster_maps(grid: Floats, settings: Segmentation) -> Floats:
    """(d, h, w) activations to (clusters, h, w): the mean of each cluster's unscaled channels."""
    maps = grid.reshape(len(grid), -1)
    maps = np.ascontiguousarray(maps[maps.max(1) > 0])
    if not len(maps):
        return grid[:0]
    scaled = maps - maps.min(1, keepdims=True)
    scaled /= scaled.max(1, keepdims=True).clip(1e-30)
    labels = cluster_channels(_tsne(scaled) if settings.tsne else scaled, settings.clusters)
    means = np.stack([maps[labels == label].mean(0) for label in np.unique(labels)])
    return means.reshape(-1, *grid.shape[1:])


def cluster_channels(points: Floats, counts: tuple[int, int]) -> Indices:
    """Labels from the cut of one Ward tree that has the best mean silhouette."""
    fewest, most = counts
    # Channels that fire at one position are identical once scaled; each such set is one weighted
    # point. Comparing whole rows as bytes finds them far faster than `np.unique(axis=0)`.
    rows_as_bytes = points.view(f"V{points[0].nbytes}").ravel()
    _, firsts, point_of_channel, repeats = np.unique(
        rows_as_bytes, return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) <= fewest:
        return np.asarray(point_of_channel, np.intp)
    distinct, weights = points[firsts], repeats.astype(np.float32)
    squared = _squared_distances(torch.from_numpy(distinct))
    cuts = ward_cuts(distinct, weights, squared.numpy(), min(most, len(distinct)))
    allowed = cuts[fewest - 1 :]
    labels: Indices = allowed[silhouettes(squared, weights, allowed).argmax()][point_of_channel]
    return labels


def silhouettes(squared: Tensor, weights: Floats, cuts: Indices) -> NDArray[np.float64]:
    """The mean silhouette of each nested cut, finest last, from one pass over the distances.

    Each point's distances are summed over the finest clusters; a coarser cut only adds those sums.
    """
    finest = cuts[-1]
    membership = np.eye(finest.max() + 1, dtype=np.float32)[finest] * weights[:, None]
    finest_sums = _distance_sums(squared, torch.from_numpy(membership))
    representatives = membership.argmax(0)  # a point of each finest cluster
    points = np.arange(len(weights))
    scores = []
    for cut in cuts:
        clusters, labels = np.unique(cut, return_inverse=True)
        coarsening = np.eye(len(clusters))[labels[representatives]]
        sums, sizes = finest_sums @ coarsening, membership.sum(0) @ coarsening
        within = sums[points, labels] / np.maximum(sizes[labels] - 1, 1)
        sums[points, labels] = np.inf
        between = (sums / sizes).min(1)
        widths = (between - within) / np.maximum(between, within).clip(1e-30)
        widths[sizes[labels] == 1] = 0  # by convention, for a point that is alone
        scores.append(np.average(widths, weights=weights))
    return np.array(scores)


def _squared_distances(points: Tensor) -> Tensor:
    """|a|² + |b|² - 2 a·b for all pairs, as one matrix product."""
    centred = points - points.mean(0)
    norms = centred.square().sum(1, keepdim=True)
    ones = torch.ones_like(norms)
    left, right = torch.cat([centred, norms, ones], 1), torch.cat([-2 * centred, ones, norms], 1)
    return product(left, right.T.contiguous()).fill_diagonal_(0)


def _distance_sums(squared: Tensor, membership: Tensor) -> Floats:
    """Each point's summed distance to each cluster: (points, clusters)."""
    blocks = zip(membership.split(BLOCK), squared.split(BLOCK), strict=True)
    sums = torch.stack([members.T @ rows.clamp(min=0).sqrt_() for members, rows in blocks]).sum(0)
    return sums.T.numpy()


def _tsne(points: Floats) -> Floats:
    if len(points) < 3:
        return points
    reduced = PCA(min(50, *points.shape), svd_solver="full").fit_transform(points)
    embedding = TSNE(perplexity=min(30, len(points) - 1), random_state=0).fit_transform(reduced)
    return np.ascontiguousarray(embedding, np.float32)
