"""Ways to make a float model smaller without training it. Each yields the candidates it has."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from protoc.model.layers import Conv, Linear, Pool, UnitLength
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.quantizer.hidden import weights_of
from protoc.quantizer.lower import PROBE_ROWS, is_network, probe_rows
from protoc.quantizer.pack.refit import (
    CLIPS,
    inputs_of,
    refit,
    weighted_layers,
    with_outputs,
    with_weights,
)

_FEWER_BITS = {None: 4, 8: 4, 7: 4, 4: 2}


def fewer_weight_bits(model: Model) -> Iterator[Model]:
    for index in weighted_layers(model):
        layer = weights_of(model.layers[index])
        if bits := _FEWER_BITS.get(layer.bits):
            yield refit(model, index, layer.weights != 0, bits)


def fewer_features(model: Model) -> Iterator[Model]:
    layer = model.layers[0]
    if isinstance(layer, Linear) and (used := int(layer.weights.any(axis=0).sum())) > 1:
        keep = _largest((_effects(model, 0) ** 2).sum(axis=0), used * 4 // 5)
        yield refit(model, 0, keep & (layer.weights != 0), layer.bits)


def fewer_weights(model: Model) -> Iterator[Model]:
    """A sparse table pays for its indices, so the first cut may have to be a deep one."""
    if is_network(model):
        return  # The filter kernel has no sparse tables.
    layer = weights_of(model.layers[0])
    used = np.count_nonzero(layer.weights)
    for share in (0.8, 0.35) if used > layer.weights.size / 3 else (0.8,):
        if used * share >= len(layer.weights):
            yield refit(model, 0, _largest(_effects(model, 0), int(used * share)), layer.bits)


def fewer_channels(model: Model) -> Iterator[Model]:
    """Drops those outputs of a hidden layer that move the next layer's least."""
    for maker, reader in pairwise(weighted_layers(model)):
        channels = weights_of(model.layers[maker]).outputs
        following = model.layers[maker + 1 : reader + 1]
        windows = [layer.patches for layer in following if isinstance(layer, Conv | Pool)]
        if channels == 1 or any(patches.channels != channels for patches in windows):
            continue
        effects = (_effects(model, reader) ** 2).reshape(-1, channels).sum(axis=0)
        keep = _largest(effects, channels * 4 // 5)
        layer = weights_of(model.layers[reader])
        columns = np.resize(keep, layer.weights.shape[1])
        smaller = refit(model, reader, columns & (layer.weights != 0), layer.bits)
        layer = weights_of(smaller.layers[reader])
        smaller = with_weights(smaller, reader, replace(layer, weights=layer.weights[:, columns]))
        layers = list(with_outputs(smaller, maker, keep).layers)
        for index in range(maker + 1, reader + 1):
            if isinstance(sliding := layers[index], Conv | Pool):
                shape = (*sliding.patches.shape[:2], int(keep.sum()))
                layers[index] = replace(sliding, patches=replace(sliding.patches, shape=shape))
        yield replace(model, layers=tuple(layers))


def fewer_dimensions(model: Model) -> Iterator[Model]:
    points = model.prototypes.points
    width = points.shape[1]
    # Coordinates are packed several to a byte, and only whole bytes are saved.
    per_byte = min(8 // (model.prototypes.bits or 8), max(width // 2, 1))
    if (kept := width * 7 // 8 // per_byte * per_byte) > 0:
        keep = _largest(points.var(axis=0), kept)
        points = points[:, keep]
        if isinstance(model.layers[-1], UnitLength) and not model.prototypes.bits:
            # Queries will be stretched back onto the sphere, so the points are too.
            lengths = np.linalg.norm(model.prototypes.points, axis=1, keepdims=True)
            points = model.layers[-1](points) * lengths
        yield replace(
            with_outputs(model, weighted_layers(model)[-1], keep),
            prototypes=replace(model.prototypes, points=points),
            metrics=None if model.metrics is None else model.metrics[:, :, keep],
        )


def one_metric(model: Model) -> Iterator[Model]:
    """The mean of the classes' metrics, as part of the last layer."""
    if model.metrics is None:
        return
    head = model.layers[-1]
    if not isinstance(head, Linear):
        yield replace(model, metrics=None)
        return
    mean_square = np.mean(model.metrics.transpose(0, 2, 1) @ model.metrics, axis=0)
    squares, axes = np.linalg.eigh(mean_square)
    shared = (axes * np.sqrt(squares.clip(0))).T
    yield replace(
        model,
        layers=(*model.layers[:-1], Linear(shared @ head.weights, shared @ head.bias)),
        prototypes=replace(model.prototypes, points=model.prototypes.points @ shared.T),
        metrics=None,
    )


def fewer_coordinate_bits(model: Model) -> Iterator[Model]:
    prototypes, last = model.prototypes, weighted_layers(model)[-1]
    if model.metrics is None and (bits := _FEWER_BITS.get(prototypes.bits)):
        # A sphere's centre cannot move.
        centre = prototypes.points.mean(axis=0) * (not isinstance(model.layers[-1], UnitLength))
        head, points = weights_of(model.layers[last]), prototypes.points - centre
        steps = CLIPS * (np.abs(points).max() or 1) / 2 ** (bits - 1)
        step = min(steps, key=lambda step: ((_on_grid(points, bits, step) - points) ** 2).sum())
        coarse = Prototypes(_on_grid(points, bits, step), bits, float(step), prototypes.row_numbers)
        centred = with_weights(model, last, replace(head, bias=head.bias - centre))
        yield _with_ballots_like(model, replace(centred, prototypes=coarse))


def fewer_prototypes(model: Model) -> Iterator[Model]:
    """Merges the pairs that move the sample rows' nearest prototypes least (Ward's method)."""
    prototypes, ballots = model.prototypes, model.vote.ballots
    points, numbers = prototypes.points.astype(np.float64), prototypes.row_numbers
    nearest = model.distances(model.transform(model.sample.x)).argmin(axis=1)
    loads = np.bincount(nearest, minlength=len(points)) + 0.5
    classes = ballots if ballots.ndim == 1 else ballots.argmax(axis=1)

    costs = Prototypes(points)(points) * np.outer(loads, loads) / np.add.outer(loads, loads)
    costs[(classes[:, None] != classes) | np.eye(len(points), dtype=bool)] = np.inf
    keep, is_merged = np.ones(len(points), bool), np.zeros(len(points), bool)
    for row in np.argsort(costs.min(axis=1), kind="stable")[: len(points) // 4 + 2]:
        pair = [row, costs[row].argmin()]
        if np.isfinite(costs[row].min()) and not is_merged[pair].any():
            if numbers is None:  # A numbered point has to stay the row that it names.
                points[row] = np.average(points[pair], axis=0, weights=loads[pair])
            keep[pair[1]], is_merged[pair] = False, True
    if not keep.all():
        if prototypes.bits and prototypes.step:
            points = _on_grid(points, prototypes.bits, prototypes.step)
        numbers = None if numbers is None else numbers[keep]
        fewer = replace(prototypes, points=points[keep], row_numbers=numbers)
        vote = replace(model.vote, ballots=ballots[keep])
        yield _with_ballots_like(model, replace(model, prototypes=fewer, vote=vote))


def one_class_each(model: Model) -> Iterator[Model]:
    if model.vote.ballots.ndim == 2:
        yield replace(model, vote=Vote(model.vote.ballots.argmax(axis=1), model.vote.gamma))


CUTS = (
    *(fewer_weight_bits, fewer_features, fewer_weights, fewer_channels, fewer_dimensions),
    *(one_metric, fewer_coordinate_bits, fewer_prototypes, one_class_each),
)


def _effects(model: Model, index: int) -> np.ndarray:
    """How far each of a layer's weights moves its output."""
    weights = weights_of(model.layers[index]).weights
    return np.abs(weights) * (inputs_of(model, index).std(axis=0) + 1e-3)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(values.size, bool)
    mask[np.argsort(-values, axis=None, kind="stable")[:count]] = True
    return mask.reshape(values.shape)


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
