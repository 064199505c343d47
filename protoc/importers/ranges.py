"""The scaling for a model that was trained elsewhere, on unscaled and unclipped readings."""

import numpy as np

from protoc.model.layers import Linear
from protoc.model.scaling import Scaling

# Features whose ranges are within this factor of the widest can share its scale.
SHARED_RANGE_RATIO = 4


def fit_scaling(x: np.ndarray) -> Scaling:
    """Covers every row but the far outliers, since the source model clips nothing."""
    low, high = np.quantile(x, [0.002, 0.998], axis=0)
    # A feature that is hardly ever used has no usual range to go by.
    slack = np.where(high > low, high - low, np.inf)
    low, high = np.maximum(x.min(axis=0), low - slack), np.minimum(x.max(axis=0), high + slack)
    if high.max() - low.min() <= SHARED_RANGE_RATIO * np.quantile(high - low, 0.05):
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    return Scaling.covering(low, high)


def reading_of_level(scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, the step and the origin in `reading = level · step + origin`."""
    step = 2.0**-scaling.exponents
    return step, scaling.offsets * step


def on_levels(layer: Linear, scaling: Scaling) -> Linear:
    """A layer that takes readings, made to take their levels."""
    step, origin = reading_of_level(scaling)
    return Linear(layer.weights * step, layer(origin))
