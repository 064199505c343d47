"""Checks that a float model's parts fit together and hold only numbers."""

import numpy as np

from protoc.model.model import Model
from protoc.model.sample import Sample
from protoc.model.scaling import MAX_EXPONENT, MAX_OFFSET


def validate(model: Model) -> None:
    """Raises ValueError, naming the part at fault."""
    scaling, prototypes, vote = model.scaling, model.prototypes, model.vote
    size = model.n_features
    _array(scaling.exponents, (size,), "exponents", -MAX_EXPONENT, MAX_EXPONENT)
    _array(scaling.offsets, (size,), "offsets", -MAX_OFFSET, MAX_OFFSET)
    _array(scaling.logarithmic, (size,), "logarithmic flags", 0, 1)
    _require(model.feature_names is None or len(model.feature_names) == size, "feature names")
    _require(all(isinstance(label, str) for label in model.labels), "labels")

    _require(len(model.layers) == 1, "number of layers")
    for layer in model.layers:
        _array(layer.weights, (len(layer.bias), size), "weights")
        size = len(layer.bias)
        _array(layer.bias, (size,), "biases")
        _require(layer.bits in (None, 2, 4, 8), "weight grid")
        if layer.bits:
            _array(np.asarray(layer.steps), (size,), "weight steps", 0)

    rows, last_class = len(prototypes.points), len(model.labels) - 1
    _array(prototypes.points, (rows, size), "prototypes")
    _require(prototypes.bits in (None, 2, 4, 7), "prototype grid")
    _require(not prototypes.bits or 0 < (prototypes.step or 0) < np.inf, "prototype step")
    if vote.ballots.ndim == 1:
        _array(vote.ballots, (rows,), "prototype classes", 0, last_class)
    else:
        _array(vote.ballots, (rows, last_class + 1), "prototype scores")
        _require(vote.neighbors is None, "number of neighbours for rows of scores")
    _require(0 < vote.gamma < np.inf, "gamma")
    _require(vote.neighbors is None or vote.neighbors >= 1, "number of neighbours")

    validate_sample(model.sample, model.n_features, len(model.labels))
    max_ms = model.limits.max_ms
    _require(model.limits.budget > 0 and (max_ms is None or max_ms > 0), "limits")


def validate_sample(sample: Sample, n_features: int, n_classes: int) -> None:
    _array(sample.x, (len(sample.x), n_features), "sample rows")
    _array(sample.classes, (len(sample.x),), "sample classes", -1, n_classes - 1)
    _array(sample.held_out, (len(sample.x),), "held-out flags", 0, 1)


def _array(
    array: np.ndarray,
    shape: tuple[int, ...],
    what: str,
    low: float = -np.inf,
    high: float = np.inf,
) -> None:
    if array.shape != shape or array.size == 0:
        raise ValueError(f"the {what} have shape {array.shape}, not {shape}")
    if not (np.isfinite(array).all() and low <= float(array.min()) and float(array.max()) <= high):
        raise ValueError(f"the {what} hold NaN or a value out of range")


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"invalid {what}")
