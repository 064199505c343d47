"""Measures what a feature's levels lose of its readings.

`blur` is quick, and finds the suspects. A `Witness` then says whether the loss would matter.
"""

import warnings
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from protoc.training.prepare.splits import folds_of

MOST_ROWS = 3000
PAIRS = 4000
FOLDS, TREES = 3, 25
# A loss counts if it raises the Brier score by this much, and by this many standard errors.
LEAST_LOSS, STANDARD_ERRORS = 0.004, 2.5


def blur(x: np.ndarray, cells: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each column: how often two rows that differ in class and reading fall in one cell."""
    one, other = np.random.default_rng(0).integers(len(x), size=(2, PAIRS))
    differ = (x[one] != x[other]) & (classes[one] != classes[other])[:, None]
    return (differ & (cells[one] == cells[other])).sum(axis=0) / differ.sum(axis=0).clip(1)


class Witness:
    """Forests that learn from the readings' ranks, and so need no scaling.

    Each is scored on groups that it never saw, so what only tells recordings apart is no loss.
    """

    def __init__(self, x: np.ndarray, classes: np.ndarray, groups: np.ndarray) -> None:
        some = np.random.default_rng(0).permutation(len(x))[:MOST_ROWS]
        self.x, self.classes = x[some], np.unique(classes[some], return_inverse=True)[1]
        self._folds = folds_of(self.classes, groups[some], FOLDS)

    def misses(self, cells: np.ndarray, features: list[int]) -> bool:
        """Whether the forests do worse with these features' readings shuffled within each cell."""
        if not features or not self._folds.any():
            return False
        shuffled, rng = self._ranks.copy(), np.random.default_rng(0)
        for at in features:
            givers, takers = (np.lexsort((rng.random(len(cells)), cells[:, at])) for _ in range(2))
            shuffled[takers, at] = self._ranks[givers, at]
        rises = self._briers(shuffled) - self._usual
        return rises.mean() > max(LEAST_LOSS, STANDARD_ERRORS * rises.std() / np.sqrt(len(rises)))

    @cached_property
    def _ranks(self) -> np.ndarray:
        return rankdata(self.x, axis=0).astype(np.float32)

    @cached_property
    def _forests(self) -> list[Any]:
        from sklearn.ensemble import ExtraTreesClassifier

        leaf = max(2, len(self.x) // 300, min(self.classes.max() // 10, 10))
        tried = min(30, (self.x.shape[1] + 1) // 2)
        forest = partial(ExtraTreesClassifier, TREES, max_features=tried, min_samples_leaf=leaf)
        kept = (self._folds != fold for fold in range(self._folds.max() + 1))
        with warnings.catch_warnings(action="ignore"):  # of very many classes
            return [forest(random_state=0).fit(self._ranks[k], self.classes[k]) for k in kept]

    @cached_property
    def _usual(self) -> np.ndarray:
        return self._briers(self._ranks)

    def _briers(self, ranks: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(ranks), self.classes.max() + 1))
        for fold, forest in enumerate(self._forests):
            rows = np.flatnonzero(self._folds == fold)
            shares[np.ix_(rows, forest.classes_)] = forest.predict_proba(ranks[rows])
        return (shares**2).sum(axis=1) - 2 * shares[np.arange(len(ranks)), self.classes]
