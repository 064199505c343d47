"""LMNN's projection of standardized rows, for its own method and as a start for ProtoNN."""

from dataclasses import dataclass

import numpy as np
import torch

from protoc.training.methods.lmnn.learn import PASSES, PUSH, TARGETS, learning_work, shared_metric
from protoc.training.parts.rows import Rows

# As published, rows of many features are first cut down to their principal axes.
LEAST_AXES, MOST_AXES = 32, 96


@dataclass(frozen=True)
class Learning:
    """How the metric is learned: from at most that many rows, and on those features or all."""

    targets: int = TARGETS
    push: float = PUSH
    passes: int = PASSES
    most_rows: int = 6000
    features: tuple[int, ...] | None = None


USUAL = Learning()


def lmnn_axes(rows: Rows, width: int, relevance: float, how: Learning = USUAL) -> torch.Tensor:
    """At most `width` rows, the widest first, that keep the points' mean length at 1."""
    key = "lmnn", width, relevance, how
    if key not in rows.memo:
        chosen = rows.draw(how.most_rows)
        axes = rows.axes(relevance)[: _dimensions(rows, width)].clone()
        if how.features:
            axes[:, np.setdiff1d(np.arange(rows.n_features), how.features)] = 0
        x = (rows.standardized(chosen, relevance) @ axes.T).cpu().numpy()
        problem = x, rows.classes[chosen], min(width, len(axes))
        metric = shared_metric(*problem, targets=how.targets, push=how.push, passes=how.passes)
        spreads, turn = np.linalg.eigh(np.atleast_2d(np.cov(metric @ x.T, ddof=0)))
        metric = turn.T[::-1] @ metric / (np.sqrt(spreads.sum()) or 1)
        rows.memo[key] = rows.tensor(metric) @ axes
    return rows.memo[key]


def axes_work(rows: Rows, width: int, relevance: float, how: Learning = USUAL) -> float:
    if ("lmnn", width, relevance, how) in rows.memo:
        return 0
    dimensions = _dimensions(rows, width)
    passes = how.passes + (width < dimensions)
    return learning_work(min(len(rows), how.most_rows), dimensions, how.targets, passes)


def _dimensions(rows: Rows, width: int) -> int:
    wanted = max(min(2 * width, MOST_AXES), LEAST_AXES, width)
    return max(min(wanted, rows.n_varying), 1)
