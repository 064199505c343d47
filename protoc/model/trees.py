"""Decision trees, and the router that is made of one.

The float model and the integer program share these. Only a router's thresholds differ.
"""

from dataclasses import dataclass

import numpy as np

MAX_DEPTH = 12


@dataclass(frozen=True, eq=False)
class Trees:
    """Complete trees of one depth, one to a row. Node n has the children 2n + 1 and 2n + 2.

    A value that reaches its node's threshold goes to the second child. A back end may turn the
    first `coded_levels` of each tree into instructions, which changes the cycles and no result.
    """

    features: np.ndarray
    thresholds: np.ndarray
    coded_levels: int = 0

    @property
    def count(self) -> int:
        return self.features.shape[0]

    @property
    def n_leaves(self) -> int:
        return self.features.shape[1] + 1

    @property
    def depth(self) -> int:
        return self.features.shape[1].bit_length()

    def leaves(self, values: np.ndarray) -> np.ndarray:
        """For each row of values, the leaf that it reaches in each tree."""
        rows, trees = np.c_[: len(values)], np.arange(self.count)
        nodes = np.zeros((len(values), self.count), np.int64)
        for _ in range(self.depth):
            is_high = values[rows, self.features[trees, nodes]] >= self.thresholds[trees, nodes]
            nodes = 2 * nodes + 1 + is_high
        return nodes - (self.n_leaves - 1)

    def are_valid(self, n_values: int) -> bool:
        features = self.features
        return (
            features.ndim == 2
            and features.shape == self.thresholds.shape
            and self.count >= 1
            and 0 <= self.coded_levels <= self.depth <= MAX_DEPTH
            and self.n_leaves == 1 << self.depth
            and is_within(features, n_values - 1)
            and bool(np.isfinite(self.thresholds).all())
        )


@dataclass(frozen=True, eq=False)
class Router:
    """One tree over the embedding, whose leaves list the prototypes to try, in rising order."""

    tree: Trees
    lists: np.ndarray

    @property
    def tried(self) -> int:
        return self.lists.shape[1]

    def rows_for(self, points: np.ndarray) -> np.ndarray:
        return self.lists[self.tree.leaves(points)[:, 0]]

    def masked(self, distances: np.ndarray, points: np.ndarray, farthest: float) -> np.ndarray:
        """The distances from the points, with `farthest` for each prototype that is not tried."""
        tried = np.c_[: len(points)], self.rows_for(points)
        masked = np.full_like(distances, farthest)
        masked[tried] = distances[tried]
        return masked

    def renumbered(self, order: np.ndarray) -> "Router":
        """For the prototypes in that order."""
        return Router(self.tree, np.sort(np.argsort(order)[self.lists]))

    def is_valid(self, width: int, n_prototypes: int) -> bool:
        return (
            self.tree.are_valid(width)
            and self.tree.count == 1
            and self.lists.shape[:-1] == (self.tree.n_leaves,)
            and is_within(self.lists, n_prototypes - 1)
            and bool((np.diff(self.lists) > 0).all())
        )


def is_within(numbers: np.ndarray, top: int) -> bool:
    """Whether there are any, and all are whole numbers from 0 to `top`."""
    is_whole = numbers.dtype == np.int64 and numbers.size > 0
    return is_whole and bool(numbers.min() >= 0 and numbers.max() <= top)
