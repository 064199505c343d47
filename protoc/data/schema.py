"""What a trained model expects of its rows, and knows of the file that it was trained on."""

from dataclasses import dataclass

import numpy as np

from protoc.errors import InputError


@dataclass(frozen=True)
class LabelColumn:
    """Where a table had its labels: under `name`, and after `position` features."""

    name: str | None
    position: int


@dataclass(frozen=True, eq=False)
class Schema:
    """`labels` and `mean_row` settle what a file leaves open."""

    n_features: int
    feature_names: tuple[str, ...] | None = None
    label_column: LabelColumn | None = None
    labels: tuple[str, ...] = ()
    mean_row: np.ndarray | None = None

    def check(self, x: np.ndarray, name: str) -> np.ndarray:
        if x.ndim != 2 or x.shape[1] != self.n_features:
            found = f"{x.shape[1]:,} features" if x.ndim == 2 else f"shape {x.shape}"
            raise InputError(
                f"{name} has {found}, and the model takes rows of {self.n_features:,}. "
                "Use the same columns as in training."
            )
        return x
