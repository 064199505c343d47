"""The float model: what every trainer and importer produces."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from protoc.data.batches import in_batches
from protoc.data.schema import Schema
from protoc.limits import Limits
from protoc.model.parts import Linear, Prototypes, Vote
from protoc.model.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Sample:
    """Raw rows that travel with a model, to calibrate it and to check a board.

    `held_out` marks the rows that the model never trained on.
    """

    x: np.ndarray
    classes: np.ndarray
    held_out: np.ndarray

    MAX_ROWS = 2000

    @classmethod
    def draw(cls, x: np.ndarray, classes: np.ndarray, held_out: np.ndarray | bool) -> "Sample":
        """A fixed random choice of rows, with held-out rows first."""
        held_out = np.broadcast_to(held_out, len(x))
        shuffled = np.random.default_rng(0).permutation(len(x))
        rows = shuffled[np.argsort(~held_out[shuffled], kind="stable")][: cls.MAX_ROWS]
        return cls(x[rows].astype(np.float32), classes[rows].astype(np.int64), held_out[rows])


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier in floating point: scale, embed, search the prototypes, vote.

    `notes` holds plain values that say how the model was made. Nothing depends on them.
    """

    scaling: Scaling
    layers: tuple[Linear, ...]
    prototypes: Prototypes
    vote: Vote
    labels: tuple[str, ...]
    feature_names: tuple[str, ...] | None
    sample: Sample
    limits: Limits = field(default_factory=Limits)
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return len(self.scaling.exponents)

    def transform(self, x: np.ndarray) -> np.ndarray:
        """The embedding of each row of raw readings."""
        rows = Schema(self.n_features).check(np.asarray(x, np.float32), "x")
        return in_batches(self._embed, rows)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """A score for each row and class."""
        return in_batches(
            lambda points: self.vote(self.prototypes(points), len(self.labels)), self.transform(x)
        )

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Each row's label."""
        return np.array(self.labels)[self.scores(x).argmax(axis=1)]

    def save(self, path: str | Path) -> None:
        """Write model.pt, replacing any earlier file in one step."""
        from protoc.model.file import save

        save(self, Path(path))

    def _embed(self, x: np.ndarray) -> np.ndarray:
        x = self.scaling(x)
        for layer in self.layers:
            x = layer(x)
        return x
