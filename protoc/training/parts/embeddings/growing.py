"""Grows one complete tree on the slopes of a loss, as gradient boosting does.

Each candidate test is answered for every row beforehand. The sums that judge all the tests at a
node are then one matrix product, and those of its larger child come by subtraction.
"""

from dataclasses import dataclass

import numpy as np
import torch

from protoc.model.trees import Trees

MOST_TESTS, MOST_THRESHOLDS = 1600, 128
QUANTILE_ROWS = 4000
# Among very many features, one that leaves its lowest level less often than this is passed over.
RAREST, MANY_FEATURES = 0.01, 100
CHUNK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Tests:
    """`answers[row, test]` is 1 where the test's feature reaches its threshold."""

    features: np.ndarray
    thresholds: np.ndarray
    answers: torch.Tensor

    @classmethod
    def of(cls, levels: np.ndarray, rng: np.random.Generator) -> "Tests":
        each = int(np.clip(MOST_TESTS // levels.shape[1], 2, MOST_THRESHOLDS))
        rarest = RAREST * (levels.shape[1] > MANY_FEATURES)
        columns = np.sort(levels[:QUANTILE_ROWS], axis=0).T.astype(np.int64)
        pairs = [
            (feature, threshold)
            for feature, column in enumerate(columns)
            if np.mean(column > column[0]) > rarest
            for threshold in _thresholds(column, each)
        ]
        features, thresholds = rng.permutation(pairs or [(0, 1)])[: 2 * MOST_TESTS].T
        answers = levels.take(features, axis=1)
        np.greater_equal(answers, thresholds.astype(np.uint8), out=answers)
        return cls(features, thresholds, torch.from_numpy(answers))

    def trees(self, chosen: np.ndarray) -> Trees:
        """The trees whose nodes make the tests with these numbers."""
        return Trees(self.features[chosen], self.thresholds[chosen])

    def grow(
        self, slopes: torch.Tensor, rows: torch.Tensor, depth: int, ridge: float
    ) -> np.ndarray:
        """The test for each node. The last column of `slopes` is the loss's curvature."""
        nodes, chosen = [(rows, self._sums(slopes, rows))], list[int]()
        for level in range(depth):
            children = []
            for members, high in nodes:
                low = slopes.index_select(0, members).sum(0)[:, None] - high
                gains = sum(
                    one[:-1].square().sum(0) / (one[-1].abs() + ridge) for one in (low, high)
                )
                # A node with no rows repeats the root's test, and so reads no further feature.
                chosen.append(int(torch.as_tensor(gains).argmax()) if len(members) else chosen[0])
                if level < depth - 1:
                    children += self._split(slopes, members, high, chosen[-1])
            nodes = children
        return np.array(chosen)

    def _split(
        self, slopes: torch.Tensor, rows: torch.Tensor, sums: torch.Tensor, test: int
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        is_high = self.answers[rows, test].bool()
        low, high = rows[~is_high], rows[is_high]
        smaller = self._sums(slopes, min(low, high, key=len))
        parts = [smaller, sums - smaller]
        return list(zip((low, high), parts if len(low) <= len(high) else parts[::-1], strict=True))

    def _sums(self, slopes: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """For each test, the slopes of those of the rows that pass it."""
        sums = torch.zeros(slopes.shape[1], len(self.features))
        for some in rows.split(CHUNK_ROWS):
            sums.addmm_(slopes.index_select(0, some).T, self.answers.index_select(0, some).float())
        return sums


def _thresholds(column: np.ndarray, count: int) -> np.ndarray:
    """Halfway between neighbours in a sorted column, at even shares of what is above its lowest."""
    above = column[column > column[0]]
    uppers = np.unique(above[((np.arange(count) + 0.3) / (count + 0.2) * len(above)).astype(int)])
    return (uppers + column[np.searchsorted(column, uppers) - 1] + 1) // 2
