"""What a method's solver returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from protoc.model.layers import Layer, through
from protoc.model.parts import Prototypes, Vote, distances_by_class
from protoc.support.batches import in_batches

# Takes the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Fit:
    """The stages of a model that follow its scaling. Row numbers count the rows that were fitted.

    If the prototypes were condensed from the rows, `uncondensed` is the fit that keeps them all.
    """

    layers: tuple[Layer, ...]
    prototypes: Prototypes
    vote: Vote
    metrics: np.ndarray | None = None
    uncondensed: "Fit | None" = None

    def scores(self, levels: np.ndarray, n_classes: int) -> np.ndarray:
        def scored(rows: np.ndarray) -> np.ndarray:
            points = through(self.layers, rows)
            distances = distances_by_class(points, self.prototypes, self.vote.ballots, self.metrics)
            return self.vote(distances, n_classes)

        return in_batches(scored, levels)
