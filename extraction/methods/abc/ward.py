"""Ward's clustering, by merging all mutual nearest neighbours at once.

Ward's criterion is reducible: a merged cluster is never nearer to a third than both its parts
were. So mutual neighbours may merge in any order and still give the usual tree, and a cluster's
neighbour need only be sought again when that neighbour has merged. Unlike SciPy's loop, this
spends its time in matrix products, during which other threads can run.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
BLOCK = 64  # rows of distances at a time, so that they stay in a core's cache
CANDIDATES = 300  # the cheapest clusters, whose neighbours a round seeks


def ward_cuts(points: Floats, weights: Floats, squared: Floats, most: int) -> Indices:
    """Labels (most, n) for distinct weighted points: row k - 1 cuts the tree into k clusters.

    `squared` holds the squared distances between the points, (n, n).
    """
    kept, absorbed, costs = _merges(points, weights, squared)
    last_merges = np.argsort(costs, kind="stable")[len(costs) - (most - 1) :]
    # The finest cut: each point follows all other merges up to its root, by pointer jumping.
    root = np.arange(len(points))
    root[absorbed] = kept
    root[absorbed[last_merges]] = absorbed[last_merges]
    while not np.array_equal(root, root[root]):
        root = root[root]
    _, labels = np.unique(root, return_inverse=True)
    cuts = [labels]
    for merge in last_merges:
        labels = np.where(labels == labels[absorbed[merge]], labels[kept[merge]], labels)
        cuts.append(labels)
    return np.stack(cuts[::-1])


def _merges(points: Floats, weights: Floats, squared: Floats) -> tuple[Indices, Indices, Floats]:
    """Each merge: one point of the first cluster, one of the second, and its cost."""
    # One row for each cluster that is left.
    centres, sizes = points - points.mean(0), weights.copy()
    representatives = np.arange(len(points))
    nearest, cost = np.zeros_like(representatives), np.zeros(len(points), np.float32)
    known = np.zeros(len(points), bool)  # where not, `cost` is only a lower bound

    sought, distances = np.arange(len(points)), _blocks(squared)
    kept, absorbed, costs = [], [], []
    while len(centres) > 1:
        if len(sought):
            nearest[sought], cost[sought] = _nearest(distances, sizes, sought)
            known[sought] = True

        clusters = np.arange(len(centres))
        is_mutual = known & known[nearest] & (nearest[nearest] == clusters)
        first = np.flatnonzero(is_mutual & (clusters < nearest))
        if not len(first) and not len(sought):  # rounding can turn a tie into a cycle
            first = cost.argmin(0, keepdims=True)
        second = nearest[first]
        kept.append(representatives[first])
        absorbed.append(representatives[second])
        costs.append(cost[first])

        # Each second cluster goes into its first, and its row is removed.
        sizes[first] += sizes[second]
        shares = sizes[second] / sizes[first]
        centres[first] += (centres[second] - centres[first]) * shares[:, None]
        remains, merged = np.ones(len(clusters), bool), np.zeros(len(clusters), bool)
        remains[second] = False
        merged[first] = merged[second] = True
        known = (known & ~merged & ~merged[nearest])[remains]
        new_row = remains.cumsum() - 1
        nearest = new_row[nearest[remains]]
        centres, sizes = centres[remains], sizes[remains]
        representatives, cost = representatives[remains], cost[remains]

        # Only cheap clusters seek a neighbour: a costly one's would merge again before its turn.
        last = min(CANDIDATES, len(cost) - 1)
        sought = np.flatnonzero(~known & (cost <= np.partition(cost, last)[last]))
        distances = _squared_distances(centres, sought)
    return np.concatenate(kept), np.concatenate(absorbed), np.concatenate(costs)


def _squared_distances(centres: Floats, rows: Indices) -> Iterator[Floats]:
    """From `rows` to all centres, a block at a time, each as a single product."""
    norms = np.einsum("ij,ij->i", centres, centres)
    ones = np.ones_like(norms)
    left = np.column_stack([-2 * centres[rows], norms[rows], ones[rows]])
    right = np.column_stack([centres, ones, norms]).T
    return (block @ right for block in _blocks(left))


def _nearest(squared: Iterable[Floats], sizes: Floats, rows: Indices) -> tuple[Indices, Floats]:
    """For each of `rows`, the cluster b with the least |a - b|² / (1/size a + 1/size b)."""
    inverse = 1 / sizes
    nearest, least = [], []
    for block, distances in zip(_blocks(rows), squared, strict=True):
        in_block = np.arange(len(block))
        costs = inverse[block, None] + inverse
        np.divide(distances, costs, out=costs)
        costs[in_block, block] = np.inf
        nearest.append(costs.argmin(1))
        least.append(costs[in_block, nearest[-1]])
    return np.concatenate(nearest), np.concatenate(least)


def _blocks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (array[start : start + BLOCK] for start in range(0, len(array), BLOCK))
