"""Changes one layer of a float model, and makes up for the change as far as the sample tells."""

from dataclasses import replace

import numpy as np

from protoc.model.layers import Conv, Linear
from protoc.model.model import Model
from protoc.quantizer.hidden import weights_of

# The shares of its range at which a table may be clipped, to give the rest finer steps.
CLIPS = np.linspace(0.15, 1, 18)
MAX_PATCHES = 8000


def weighted_layers(model: Model) -> list[int]:
    return [index for index, layer in enumerate(model.layers) if isinstance(layer, Linear | Conv)]


def with_weights(model: Model, index: int, weights: Linear) -> Model:
    old = model.layers[index]
    new = replace(old, filters=weights) if isinstance(old, Conv) else weights
    return replace(model, layers=(*model.layers[:index], new, *model.layers[index + 1 :]))


def with_outputs(model: Model, index: int, keep: np.ndarray) -> Model:
    layer = weights_of(model.layers[index])
    steps = None if layer.steps is None else layer.steps[keep]
    fewer = replace(layer, weights=layer.weights[keep], bias=layer.bias[keep], steps=steps)
    return with_weights(model, index, fewer)


def inputs_of(model: Model, index: int) -> np.ndarray:
    """What a layer's weights multiply: a row for each sample row, or for each of some patches."""
    layer, raw = model.layers[index], model.sample.x
    if isinstance(layer, Conv):
        raw = raw[: MAX_PATCHES // layer.patches.count + 1]
    values = replace(model, layers=model.layers[:index]).transform(raw).astype(np.float64)
    if isinstance(layer, Conv):
        return layer.patches.of(values, layer.fill).reshape(-1, layer.patches.values)
    return values


def refit(model: Model, index: int, keep: np.ndarray, bits: int | None) -> Model:
    """Zeroes a layer's weights outside `keep` and rounds the rest, one column at a time.

    The columns still to come make up for each error, as far as their inputs are correlated with
    its own (Frantar et al., GPTQ, 2022).
    """
    layer = weights_of(model.layers[index])
    used = np.flatnonzero(layer.weights.any(axis=0))
    if len(used) == 0:
        return model
    # Columns that lose the most go first, while the most are left to make up for them.
    order = used[np.argsort(keep[:, used].sum(axis=0), kind="stable")]
    inputs = inputs_of(model, index)
    covariance = np.atleast_2d(np.cov(inputs[:, order].T, ddof=0))
    covariance += np.eye(len(order)) * (0.05 * covariance.diagonal().mean() + 1e-6)
    influence = np.linalg.cholesky(np.linalg.inv(covariance)).T

    weights = layer.weights[:, order].astype(np.float64)
    steps = layer.steps if bits == layer.bits else _best_steps(layer.weights * keep, bits or 8)
    for at, column in enumerate(order):
        wanted = weights[:, at] * keep[:, column]
        if bits and steps is not None:
            wanted = _rounded(wanted, bits, steps)
        error = (weights[:, at] - wanted) / influence[at, at]
        weights[:, at + 1 :] -= np.outer(error, influence[at, at + 1 :])
        weights[:, at] = wanted

    fitted = np.zeros(layer.weights.shape)
    fitted[:, order] = weights
    bias = layer.bias + (layer.weights - fitted) @ inputs.mean(axis=0)
    return with_weights(
        model, index, replace(layer, weights=fitted, bias=bias, bits=bits, steps=steps)
    )


def _best_steps(weights: np.ndarray, bits: int) -> np.ndarray:
    """For each row, the step with the least squared error."""
    tops = np.abs(weights).max(axis=1).clip(1e-12)
    trials = CLIPS[:, None] * tops / (2 ** (bits - 1) - 1)
    errors = [((_rounded(weights.T, bits, steps) - weights.T) ** 2).sum(axis=0) for steps in trials]
    return trials[np.argmin(errors, axis=0), np.arange(len(weights))]


def _rounded(weights: np.ndarray, bits: int, steps: np.ndarray) -> np.ndarray:
    edge = 2 ** (bits - 1)
    return np.round(weights / steps.clip(1e-30)).clip(-edge, edge - 1) * steps
