"""Checks that a float model's parts fit together and hold only numbers."""

import math

import numpy as np

from protoc.model.layers import Conv, Layer, Linear, Pool, UnitLength
from protoc.model.model import Model
from protoc.model.patches import Patches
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
    _require(not model.window or model.window.is_valid(size), "window")

    size = _layers(model.layers, size)

    rows, last_class = len(prototypes.points), len(model.labels) - 1
    _array(prototypes.points, (rows, size), "prototypes")
    _require(prototypes.bits in (None, 2, 4, 7), "prototype grid")
    _require(not prototypes.bits or 0 < (prototypes.step or 0) < np.inf, "prototype step")
    if prototypes.row_numbers is not None:
        _array(prototypes.row_numbers, (rows,), "row numbers", 0)
    if model.metrics is not None:
        _array(model.metrics, (last_class + 1, model.metrics.shape[1], size), "metrics")
        _require(vote.ballots.ndim == 1 and not prototypes.bits, "prototypes for class metrics")
    if vote.ballots.ndim == 1:
        _array(vote.ballots, (rows,), "prototype classes", 0, last_class)
    else:
        _array(vote.ballots, (rows, last_class + 1), "prototype scores")
        _require(vote.neighbors is None, "number of neighbours for rows of scores")
    _require(0 <= vote.gamma < np.inf, "gamma")
    is_gaussian = vote.gamma > 0 and not vote.inverse
    _require(is_gaussian or vote.neighbors is not None, "number of neighbours")
    _require(vote.neighbors is None or vote.neighbors >= 1, "number of neighbours")

    validate_sample(model.sample, model.n_features, len(model.labels))
    if calibration := model.calibration:
        shape = (len(calibration.right),)
        _array(calibration.right, shape, "calibration's results", 0, 1)
        _array(calibration.doubts, shape, "calibration's doubts", 0, 255)
        _array(calibration.distances, shape, "calibration's distances", 0)
        _require(0 < calibration.mean_scale < np.inf, "scale of learned means")
        _require(0 <= (calibration.mean_handicap or 0) <= 1, "handicap of learned means")
    max_ms = model.limits.max_ms
    _require(model.limits.budget > 0 and (max_ms is None or max_ms > 0), "limits")


def validate_sample(sample: Sample, n_features: int, n_classes: int) -> None:
    _array(sample.x, (len(sample.x), n_features), "sample rows")
    _array(sample.classes, (len(sample.x),), "sample classes", -1, n_classes - 1)
    _array(sample.held_out, (len(sample.x),), "held-out flags", 0, 1)


def _layers(layers: tuple[Layer, ...], size: int) -> int:
    """The width of the embedding, which ends in a Linear, with or without a UnitLength after it."""
    if layers and isinstance(layers[-1], UnitLength):
        layers = layers[:-1]
    _require(bool(layers) and isinstance(layers[-1], Linear), "last layer")
    for layer in layers:
        if isinstance(layer, Linear):
            _linear(layer, size)
        elif isinstance(layer, Conv):
            _patches(layer.patches, size)
            _linear(layer.filters, layer.patches.values)
            _require(math.isfinite(layer.fill), "padding")
        elif isinstance(layer, Pool):
            _patches(layer.patches, size)
            _require(layer.patches.padding == (0, 0), "padding")
        else:
            raise ValueError("invalid order of the layers")
        size = layer.outputs
    return size


def _linear(layer: Linear, inputs: int) -> None:
    _array(layer.weights, (layer.outputs, inputs), "weights")
    _array(layer.bias, (layer.outputs,), "biases")
    _require(layer.bits in (None, 2, 4, 8), "weight grid")
    if layer.bits:
        _array(np.asarray(layer.steps), (layer.outputs,), "weight steps", 0)
    _require(layer.ceiling is None or (layer.relu and 0 < layer.ceiling < np.inf), "ceiling")


def _patches(patches: Patches, inputs: int) -> None:
    positive = (*patches.shape, *patches.size, *patches.stride)
    _require(min(positive) >= 1 and min(patches.padding) >= 0, "patches")
    _require(math.prod(patches.shape) == inputs and min(patches.grid) >= 1, "shape of a layer")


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
