"""Summarises each class's points by the centres of its clusters."""

import numpy as np

from protoc.support.batches import in_batches

LLOYD_ROUNDS = 8
POINTS_PER_CLUSTER = 100


def class_centres(
    points: np.ndarray, classes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `counts[c]` centres for each class c, by k-means, and the class of each centre."""
    present = np.unique(classes)
    centres = [_centres(points[classes == index], counts[index], rng) for index in present]
    return np.vstack(centres), present.repeat([len(own) for own in centres])


def _centres(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    if count == 1:
        return points.mean(axis=0, keepdims=True, dtype=np.float64)
    points = rng.permutation(points)[: POINTS_PER_CLUSTER * count].astype(np.float64)
    centres = rng.permutation(np.unique(points, axis=0))[:count]
    for _ in range(LLOYD_ROUNDS):
        nearest = _nearest(points, centres)
        sums, sizes = np.zeros_like(centres), np.bincount(nearest, minlength=len(centres))[:, None]
        np.add.at(sums, nearest, points)
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    lengths = (centres**2).sum(axis=1)
    return in_batches(lambda some: (lengths - 2 * some @ centres.T).argmin(axis=1), points)
