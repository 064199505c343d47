"""Finds each point's target neighbours, and the impostors that come as near."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import BallTree, NearestNeighbors

# A ball tree beats a matrix product only in few dimensions, with this many points for each.
TREE_WIDTH, TREE_POINTS = 6, 2500
# A point amid another class would have thousands of impostors. It keeps only the nearest.
MAX_IMPOSTORS = 50
BLOCK_VALUES = 2**18

Pairs = tuple[np.ndarray, np.ndarray]
# Pairs of a query and a point, and their squared distances.
Matches = tuple[np.ndarray, np.ndarray, np.ndarray]


def target_neighbors(points: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """Each point's `count` nearest of its class. Its own number fills in where there are fewer."""
    targets = np.tile(np.c_[: len(points)], count)
    for index in np.unique(classes):
        members = np.flatnonzero(classes == index)
        if found := min(count, len(members) - 1):
            search = NearestNeighbors(n_neighbors=found, algorithm="brute").fit(points[members])
            targets[members, :found] = members[search.kneighbors(return_distance=False)]
    return targets


def impostors(
    points: np.ndarray, classes: np.ndarray, metrics: np.ndarray, radii: np.ndarray
) -> Pairs:
    """The pairs (i, l) of different classes for which d(i, l) < radii[i], in order of l's class.

    Distances and radii are squared. `metrics` holds one L for all classes or one for each, and
    d(i, l) is measured in that of l.
    """
    width, radii = metrics.shape[1], radii.astype(points.dtype)
    found: list[Matches] = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    for index in np.unique(classes):
        if len(metrics) > 1 or index == classes.min():
            mapped = points @ metrics[index % len(metrics)].T.astype(points.dtype)
        members = np.flatnonzero(classes == index)
        others = np.flatnonzero((classes != index) & (radii > 0))
        by_tree = width <= TREE_WIDTH and len(members) >= TREE_POINTS * width
        search = _by_tree if by_tree else _by_product
        for near, far, distances in search(mapped[others], radii[others], mapped[members]):
            found.append((others[near], members[far], distances))
            if sum(len(part[0]) for part in found) > 2 * MAX_IMPOSTORS * len(points):
                found = [_nearest_few(found, radii)]
    near, far, _ = _nearest_few(found, radii)
    return near, far


def _by_tree(queries: np.ndarray, radii: np.ndarray, points: np.ndarray) -> Iterator[Matches]:
    tree = BallTree(points)
    for block in _blocks(len(queries), len(points) // 8):
        within, distances = tree.query_radius(queries[block], np.sqrt(radii[block]), True)
        near = np.arange(len(within)).repeat([len(one) for one in within])
        yield block.start + near, np.concatenate(within), np.concatenate(distances) ** 2


def _by_product(queries: np.ndarray, radii: np.ndarray, points: np.ndarray) -> Iterator[Matches]:
    # With two more columns, the product is the squared distance less the radius.
    centre = points.mean(axis=0)
    queries, points = queries - centre, points - centre
    left = np.c_[queries, (queries**2).sum(axis=1) - radii, np.ones_like(radii)]
    right = np.c_[-2 * points, np.ones_like(points[:, 0]), (points**2).sum(axis=1)].T
    for block in _blocks(len(queries), len(points)):
        excess = left[block] @ right
        inside = excess < 0
        if np.count_nonzero(inside) > MAX_IMPOSTORS * len(excess):
            inside &= excess <= np.partition(excess, MAX_IMPOSTORS, axis=1)[:, [MAX_IMPOSTORS]]
        near, far = np.divmod(np.flatnonzero(inside), len(points))
        yield block.start + near, far, excess[near, far] + radii[block][near]


def _blocks(n_queries: int, n_points: int) -> list[slice]:
    size = max(BLOCK_VALUES // max(n_points, 1), 1)
    return [slice(start, start + size) for start in range(0, n_queries, size)]


def _nearest_few(found: list[Matches], radii: np.ndarray) -> Matches:
    """The matches to keep, in the same order. A query that has its fill looks no farther again."""
    near, far, distances = map(np.concatenate, zip(*found, strict=True))
    crowded = np.flatnonzero(np.bincount(near)[near] > MAX_IMPOSTORS)
    crowded = crowded[np.lexsort((distances[crowded], near[crowded]))]
    ranks = np.arange(len(crowded)) - np.searchsorted(near[crowded], near[crowded])
    first_out = crowded[ranks == MAX_IMPOSTORS]
    radii[near[first_out]] = distances[first_out]
    kept = np.delete(np.arange(len(near)), crowded[ranks >= MAX_IMPOSTORS])
    return near[kept], far[kept], distances[kept]
