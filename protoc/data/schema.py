"""What a trained model expects of its rows."""

from dataclasses import dataclass

import numpy as np

from protoc.errors import InputError


@dataclass(frozen=True)
class Schema:
    n_features: int
    feature_names: tuple[str, ...] | None = None

    def check(self, x: np.ndarray, name: str) -> np.ndarray:
        if x.ndim != 2 or x.shape[1] != self.n_features:
            found = f"{x.shape[1]:,} features" if x.ndim == 2 else f"shape {x.shape}"
            raise InputError(
                f"{name} has {found}, and the model takes rows of {self.n_features:,}. "
                "Use the same columns as in training."
            )
        return x
