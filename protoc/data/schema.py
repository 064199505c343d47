"""What a trained model expects of a data file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schema:
    n_features: int
    feature_names: tuple[str, ...] | None = None
