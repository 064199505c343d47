"""What a trained model expects of its rows, and knows of the file that it was trained on."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from protoc.data.arrays import as_rows, first_gap, warn
from protoc.data.ranges import range_warnings, sample_warnings
from protoc.errors import InputError
from protoc.windows import Channel, Feature, Window, features


@dataclass(frozen=True)
class Roles:
    """The columns, by name or number, that say who a row is from, in which take, and when."""

    group: str | None = None
    recording: str | None = None
    time: str | None = None


NO_ROLES = Roles()


@dataclass(frozen=True)
class LabelColumn:
    """Where a table had its labels: under `name`, and after `position` features.

    `roles` and `ignored` are its other columns that were not features.
    """

    name: str | None
    position: int
    roles: Roles = NO_ROLES
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Schema:
    """`labels` and `examples`, which are training rows, settle what a file leaves open.

    With a `window`, a file is a log of samples, and the features are computed from those.
    """

    n_features: int
    feature_names: tuple[str, ...] | None = None
    label_column: LabelColumn | None = None
    labels: tuple[str, ...] = ()
    examples: np.ndarray | None = None
    window: Window | None = None

    @property
    def is_for_takes(self) -> bool:
        """Whether each take is one example."""
        return bool(self.window) and not isinstance(self.window, Window)

    @property
    def of_file(self) -> "Schema":
        """What a row of a file must hold."""
        if not (window := self.window):
            return self
        return Schema(len(window.channels), window.channel_names, self.label_column, self.labels)

    def windows(self, samples: np.ndarray) -> np.ndarray:
        """A row of readings for each window of one unbroken recording."""
        if not self.window:
            raise InputError("The model was trained with no --window. Give it rows as they are.")
        samples = self.of_file.rows(samples, "samples")
        warn(sample_warnings(samples, self.window, "samples") if len(samples) else ())
        return features.readings(self.window, samples, features.starts(self.window, len(samples)))

    def rows(self, x: ArrayLike, name: str = "x") -> np.ndarray:
        """A caller's array or DataFrame, with its columns in the model's order."""
        rows = self.check(as_rows(x, self.feature_names, name), name)
        warn(self.doubts(rows, name))
        return rows

    def doubts(self, x: np.ndarray, name: str) -> list[str]:
        """About readings that are unlike those of training. A window's are judged as samples."""
        if self.window or self.examples is None:
            return []
        if fault := first_gap(x, name):
            return [f"{fault}, so the answer for that row means nothing."]
        return range_warnings(x, self.examples, self.feature_names, name)

    def check(self, x: np.ndarray, name: str) -> np.ndarray:
        if x.ndim == 2 and x.shape[1] == self.n_features:
            return x
        if x.ndim == 1 and self.n_features in (1, len(x)):
            shape = "-1, 1" if self.n_features == 1 else "1, -1"
            cure = f"Give numpy.reshape({name}, ({shape}))."
        elif self.window:
            cure = "Make them from samples with windows()."
        elif x.ndim > 2 and math.prod(x.shape[1:]) == self.n_features:
            cure = f"Give {name}.reshape(len({name}), -1), with channels last."
        else:
            cure = "Use the same columns as in training."
        found = f"{x.shape[1]:,} features" if x.ndim == 2 else f"shape {x.shape}"
        raise InputError(
            f"{name} has {found}, and the model takes rows of {self.n_features:,}. {cure}"
        )


# What a stored model or program may hold of these.
RECORDS = (LabelColumn, Roles, Window, Channel, Feature)
