"""Ways to make a float model smaller without training it. Each yields the candidates it has."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.quantizer.lower import PROBE_ROWS, probe_rows

_FEWER_BITS = {None: 4, 8: 4, 7: 4, 4: 2}
_CLIPS = np.linspace(0.15, 1, 18)


def fewer_weight_bits(model: Model) -> Iterator[Model]:
    [layer] = model.layers
    if bits := _FEWER_BITS.get(layer.bits):
        yield _refit(model, layer.weights != 0, bits)


def fewer_features(model: Model) -> Iterator[Model]:
    [layer] = model.layers
    effect = (_effects(model) ** 2).sum(axis=0)
    if (used := int(layer.weights.any(axis=0).sum())) > 1:
        keep = _largest(effect, used * 4 // 5)
        yield _refit(model, keep & (layer.weights != 0), layer.bits)


def fewer_weights(model: Model) -> Iterator[Model]:
    """A sparse table pays for its indices, so the first cut may have to be a deep one."""
    [layer] = model.layers
    used = np.count_nonzero(layer.weights)
    for share in (0.8, 0.35) if used > layer.weights.size / 3 else (0.8,):
        if used * share >= len(layer.weights):
            yield _refit(model, _largest(_effects(model), int(used * share)), layer.bits)


def fewer_dimensions(model: Model) -> Iterator[Model]:
    [layer], points = model.layers, model.prototypes.points
    width = len(layer.weights)
    # Coordinates are packed several to a byte, and only whole bytes are saved.
    per_byte = min(8 // (model.prototypes.bits or 8), max(width // 2, 1))
    if (kept := width * 7 // 8 // per_byte * per_byte) > 0:
        keep = _largest(points.var(axis=0), kept)
        steps = None if layer.steps is None else layer.steps[keep]
        yield replace(
            model,
            layers=(Linear(layer.weights[keep], layer.bias[keep], layer.bits, steps),),
            prototypes=replace(model.prototypes, points=points[:, keep]),
        )


def fewer_coordinate_bits(model: Model) -> Iterator[Model]:
    [layer], points = model.layers, model.prototypes.points
    if bits := _FEWER_BITS.get(model.prototypes.bits):
        centre = points.mean(axis=0)
        points = points - centre
        steps = _CLIPS * (np.abs(points).max() or 1) / 2 ** (bits - 1)
        step = min(steps, key=lambda step: ((_on_grid(points, bits, step) - points) ** 2).sum())
        smaller = replace(
            model,
            layers=(replace(layer, bias=layer.bias - centre),),
            prototypes=Prototypes(_on_grid(points, bits, step), bits, float(step)),
        )
        yield _with_ballots_like(model, smaller)


def fewer_prototypes(model: Model) -> Iterator[Model]:
    """Merges the pairs that move the sample rows' nearest prototypes least (Ward's method)."""
    prototypes, ballots = model.prototypes, model.vote.ballots
    points = prototypes.points.astype(np.float64)
    nearest = prototypes(model.transform(model.sample.x)).argmin(axis=1)
    loads = np.bincount(nearest, minlength=len(points)) + 0.5
    classes = ballots if ballots.ndim == 1 else ballots.argmax(axis=1)

    costs = Prototypes(points)(points) * np.outer(loads, loads) / np.add.outer(loads, loads)
    costs[(classes[:, None] != classes) | np.eye(len(points), dtype=bool)] = np.inf
    keep, is_merged = np.ones(len(points), bool), np.zeros(len(points), bool)
    for row in np.argsort(costs.min(axis=1), kind="stable")[: len(points) // 4 + 2]:
        pair = [row, costs[row].argmin()]
        if np.isfinite(costs[row].min()) and not is_merged[pair].any():
            points[row] = np.average(points[pair], axis=0, weights=loads[pair])
            keep[pair[1]], is_merged[pair] = False, True
    if not keep.all():
        if prototypes.bits and prototypes.step:
            points = _on_grid(points, prototypes.bits, prototypes.step)
        smaller = replace(
            model,
            prototypes=replace(prototypes, points=points[keep]),
            vote=replace(model.vote, ballots=ballots[keep]),
        )
        yield _with_ballots_like(model, smaller)


def one_class_each(model: Model) -> Iterator[Model]:
    if model.vote.ballots.ndim == 2:
        yield replace(model, vote=Vote(model.vote.ballots.argmax(axis=1), model.vote.gamma))


CUTS = (
    *(fewer_weight_bits, fewer_features, fewer_weights, fewer_dimensions),
    *(fewer_coordinate_bits, fewer_prototypes, one_class_each),
)


def _effects(model: Model) -> np.ndarray:
    """How far each weight moves its output."""
    return np.abs(model.layers[0].weights) * (model.scaling(model.sample.x).std(axis=0) + 1e-3)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(values.size, bool)
    mask[np.argsort(-values, axis=None, kind="stable")[:count]] = True
    return mask.reshape(values.shape)


def _refit(model: Model, keep: np.ndarray, bits: int | None) -> Model:
    """Zeroes the weights outside `keep` and rounds the rest, one column at a time.

    The columns still to come make up for each error, as far as their inputs are correlated with
    its own (Frantar et al., GPTQ, 2022).
    """
    [layer] = model.layers
    used = np.flatnonzero(layer.weights.any(axis=0))
    # Columns that lose the most go first, while the most are left to make up for them.
    order = used[np.argsort(keep[:, used].sum(axis=0), kind="stable")]
    levels = model.scaling(model.sample.x).astype(np.float64)
    covariance = np.atleast_2d(np.cov(levels[:, order].T, ddof=0))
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
    bias = layer.bias + (layer.weights - fitted) @ levels.mean(axis=0)
    return replace(model, layers=(Linear(fitted, bias, bits, steps),))


def _best_steps(weights: np.ndarray, bits: int) -> np.ndarray:
    """For each row, the step with the least squared error."""
    tops = np.abs(weights).max(axis=1).clip(1e-12)
    trials = _CLIPS[:, None] * tops / (2 ** (bits - 1) - 1)
    errors = [((_rounded(weights.T, bits, steps) - weights.T) ** 2).sum(axis=0) for steps in trials]
    return trials[np.argmin(errors, axis=0), np.arange(len(weights))]


def _rounded(weights: np.ndarray, bits: int, steps: np.ndarray) -> np.ndarray:
    edge = 2 ** (bits - 1)
    return np.round(weights / steps.clip(1e-30)).clip(-edge, edge - 1) * steps


def _on_grid(points: np.ndarray, bits: int, step: float) -> np.ndarray:
    edge = 2 ** (bits - 1)
    return (np.floor(points / step).clip(-edge, edge - 1) + 0.5) * step


def _with_ballots_like(original: Model, model: Model) -> Model:
    """Refits rows of scores by least squares, since they depend on where every prototype is."""
    if model.vote.ballots.ndim == 1:
        return model
    rows = np.vstack([model.sample.x, probe_rows(model.sample.x, PROBE_ROWS // 2)])

    def kernels(of: Model) -> np.ndarray:
        return np.exp(-(of.vote.gamma**2) * of.prototypes(of.transform(rows)))

    weights, wanted = kernels(model), kernels(original) @ original.vote.ballots
    gram = weights.T @ weights
    ridge = np.eye(len(gram)) * (1e-4 * gram.diagonal().mean() + 1e-30)
    ballots = np.linalg.solve(gram + ridge, weights.T @ wanted)
    return replace(model, vote=replace(model.vote, ballots=ballots))
