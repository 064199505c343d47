"""The float model: what every trainer and importer produces."""

from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from protoc.data.arrays import TEXT, typed, warn
from protoc.data.dataset import Dataset
from protoc.data.read import for_model, takes_to_learn
from protoc.data.schema import LabelColumn, Schema
from protoc.model.calibration import Calibration
from protoc.model.layers import Layer
from protoc.model.neighbors import Neighbors, checked_count
from protoc.model.parts import Prototypes, Vote, distances_by_class, nearest_first
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling
from protoc.support import records
from protoc.support.batches import in_batches
from protoc.support.limits import Limits
from protoc.windows import Takes, Window


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier in floating point: scale, embed, search the prototypes, vote.

    `metrics` may hold a matrix for each class. The distance to a prototype is then the length of
    its class's matrix times the difference.

    With a `window`, the model is for a stream of samples, and its readings are computed from those:
    from each window that slides over them, or from each take.

    `notes` holds plain values that say how the model was made. No answer depends on them.
    """

    scaling: Scaling
    layers: tuple[Layer, ...]
    prototypes: Prototypes
    vote: Vote
    labels: tuple[str, ...]
    feature_names: tuple[str, ...] | None
    sample: Sample
    limits: Limits = field(default_factory=Limits)
    _: KW_ONLY
    notes: dict[str, Any] = field(default_factory=dict)
    label_column: LabelColumn | None = None
    metrics: np.ndarray | None = None
    window: Window | Takes | None = None
    calibration: Calibration | None = None
    label_type: str = TEXT

    @property
    def n_features(self) -> int:
        return len(self.scaling.exponents)

    @property
    def schema(self) -> Schema:
        """What a data file for this model must hold."""
        names, rows = self.feature_names, self.sample.x
        return Schema(self.n_features, names, self.label_column, self.labels, rows, self.window)

    @property
    def digest(self) -> str:
        """Tells this model's answers from another's, whatever its notes and limits."""
        return f"{records.checksum((self.scaling, self.layers, self.prototypes, self.vote)):08X}"

    def windows(self, samples: np.ndarray) -> np.ndarray:
        """A row of readings for each window of one recording, which has a row for each sample."""
        return self.schema.windows(samples)

    def transform(self, x: np.ndarray) -> np.ndarray:
        """The embedding of each row of raw readings."""
        return in_batches(self._embed, self._rows(x))

    def scores(self, x: np.ndarray) -> np.ndarray:
        """A score for each row and class."""
        return in_batches(
            lambda points: self.vote(self.distances(points), len(self.labels)), self.transform(x)
        )

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Squared distances from each point of the embedding to each prototype."""
        return distances_by_class(points, self.prototypes, self.vote.ballots, self.metrics)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The label of each row, or of each take in a list."""
        classes = self.scores(self.schema.rows(x)).argmax(axis=1)
        return typed(self.labels, self.label_type)[classes]

    def nearest(self, x: np.ndarray, count: int = 1) -> Neighbors:
        """For each row of raw readings, the `count` nearest prototypes."""
        count = checked_count(count, len(self.prototypes.points))

        def closest(points: np.ndarray) -> np.ndarray:
            distances = self.distances(points)
            order = nearest_first(distances, count)
            return np.stack([order, np.take_along_axis(distances, order, axis=1)], axis=1)

        found = in_batches(closest, self.transform(self.schema.rows(x)))
        rows, numbers = found[:, 0].astype(np.int64), self.prototypes.row_numbers
        return Neighbors(rows if numbers is None else numbers[rows], found[:, 1])

    def enroll(
        self,
        x: np.ndarray,
        y: np.ndarray | None = None,
        *,
        only: bool = False,
        per_class: int | None = None,
        retrieval: bool = False,
    ) -> "Model":
        """A model with the same embedding, in which these rows' classes are added or replaced.

        Each gets up to `per_class` prototypes, by default as many as the present classes have.
        `only` drops all other classes. `retrieval` does too, and stores every row with its number,
        for `nearest`; then `y` is optional.
        """
        from protoc.model.enroll import enroll, losses

        if self.schema.holds_takes(x):
            data = takes_to_learn(x, y, self.schema)
        else:
            data = Dataset.from_arrays(self._rows(x), None if y is None else np.asarray(y))
            data = for_model(data, self.schema, "the rows", to_learn=True)
        warn(data.warnings)
        enrolled = enroll(self, data, only=only, per_class=per_class, retrieval=retrieval)
        warn(losses(self, enrolled, data))
        return enrolled

    def save(self, path: str | Path) -> None:
        """Write model.pt, replacing any earlier file in one step."""
        from protoc.model.file import save

        save(self, Path(path))

    def _rows(self, x: np.ndarray) -> np.ndarray:
        return Schema(self.n_features, self.feature_names, window=self.window).rows(x)

    def _embed(self, x: np.ndarray) -> np.ndarray:
        x = self.scaling(x)
        for layer in self.layers:
            x = layer(x)
        return x
