"""Chooses real points to keep: Hart's condensed nearest neighbour, held to a count.

Hart adds any point that those kept so far get wrong. Here such points compete, and those win that
do most for the others' margins. That edits too, since a mislabelled point does only harm.
"""

import numpy as np

from protoc.model.parts import Prototypes

MAX_POINTS = 20_000
CANDIDATES = 64
# At most this many win in one round, and no two of one class.
WINNERS = 4
# A margin runs from −1 to 1. Beyond about this, a point is safe or lost.
SOFTNESS = 0.2


def select(
    points: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The numbers of `count` points, in order."""
    first = [_medoid(points, np.flatnonzero(classes == index)) for index in np.unique(classes)]
    pool = np.union1d(first, rng.permutation(len(points))[: max(MAX_POINTS, 2 * count)])
    selection = _Selection(points[pool], classes[pool], weights[pool])
    for index in np.searchsorted(pool, first):
        selection.keep(index)
    while (missing := count - selection.kept.sum()) > 0:
        for index in selection.winners(rng)[:missing]:
            selection.keep(index)
    return pool[selection.kept]


def _medoid(points: np.ndarray, members: np.ndarray) -> int:
    own = points[members]
    return members[Prototypes(own)(own.mean(axis=0, keepdims=True)).argmin()]


def _safety(friend: np.ndarray, foe: np.ndarray) -> np.ndarray:
    """From −1 to 1, given the squared distances to the nearest of its own class and of another."""
    return np.tanh((foe - friend) / (SOFTNESS * (foe + friend) + 1e-20))


class _Selection:
    def __init__(self, points: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        self.points, self.classes, self.weights = points - points.mean(axis=0), classes, weights
        self.lengths = (self.points**2).sum(axis=1)
        self.kept = np.zeros(len(points), bool)
        self.friend, self.foe = np.full((2, len(points)), 4 * self.lengths.max())

    def keep(self, index: int) -> None:
        distances, same = self._distances(np.array([index]))[0], self.classes == self.classes[index]
        np.minimum(self.friend, distances, out=self.friend, where=same)
        np.minimum(self.foe, distances, out=self.foe, where=~same)
        self.kept[index] = True

    def winners(self, rng: np.random.Generator) -> np.ndarray:
        safety, free = _safety(self.friend, self.foe), np.flatnonzero(~self.kept)
        need = (self.weights * (1.1 - safety))[free]
        candidates = rng.choice(free, CANDIDATES, p=need / need.sum())
        distances = self._distances(candidates)
        who, near = np.nonzero(distances < np.maximum(self.friend, self.foe))
        distance, same = distances[who, near], self.classes[candidates[who]] == self.classes[near]
        friend, foe = self.friend[near], self.foe[near]
        after = _safety(
            np.where(same, np.minimum(friend, distance), friend),
            np.where(same, foe, np.minimum(foe, distance)),
        )
        changes = self.weights[near] * (after - safety[near]) * (near != candidates[who])
        ranked = candidates[np.argsort(-np.bincount(who, changes, CANDIDATES))[:WINNERS]]
        return ranked[np.sort(np.unique(self.classes[ranked], return_index=True)[1])]

    def _distances(self, chosen: np.ndarray) -> np.ndarray:
        distances = (-2 * self.points[chosen]) @ self.points.T
        distances += self.lengths
        distances += self.lengths[chosen, None]
        return np.maximum(distances, 0, out=distances)
