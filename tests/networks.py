"""Float networks on the digits, made in a moment: random hidden layers and a fitted last one."""

from dataclasses import replace

import numpy as np
from models import digits

from protoc.model.layers import Conv, Linear, Pool, UnitLength
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.patches import Patches
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling

SCALING = Scaling.covering(np.zeros(64), np.full(64, 16))


def dense(size, **options):
    return lambda values, shape: (_random(values, size, **options), (1, 1, size))


def conv(channels, size, stride=1, padding=0, fill=0.0, **options):
    def make(values, shape):
        patches = Patches(shape, (size, size), (stride, stride), (padding, padding))
        filters = _random(patches.of(values, fill).reshape(-1, patches.values), channels, **options)
        return Conv(patches, filters, fill), (*patches.grid, channels)

    return make


def pool(mean):
    def make(values, shape):
        patches = Patches(shape, (2, 2), (2, 2))
        return Pool(patches, mean), (*patches.grid, shape[2])

    return make


def network_model(*makers, unit_length=False, bits=None, vote=None):
    """The first 300 rows are the prototypes."""
    x, y, _, _ = digits()
    layers, values, shape = [], SCALING(x).astype(np.float64), (8, 8, 1)
    for make in makers:
        layer, shape = make(values, shape)
        layers.append(layer)
        values = layer(values)
    centred = values - values.mean(axis=0)
    gram = centred.T @ centred
    ridge = 0.1 * gram.diagonal().mean() * np.eye(len(gram))
    head = _on_grid(np.linalg.solve(gram + ridge, centred.T @ np.eye(10)[y]).T, bits)
    layers += [replace(head, bias=-head(values).mean(axis=0)), *[UnitLength()] * unit_length]
    model = Model(
        SCALING,
        tuple(layers),
        Prototypes(np.zeros((300, 10))),
        replace(vote or Vote(y, 0.0, 1), ballots=y[:300]),
        tuple("0123456789"),
        None,
        Sample.draw(x[300:700], y[300:700], held_out=False),
    )
    return replace(model, prototypes=Prototypes(model.transform(x[:300])))


def _random(inputs, size, bits=None, relu=True, ceiling=None):
    weights = np.random.default_rng(size).normal(size=(size, inputs.shape[1]))
    layer = _on_grid(weights / (inputs @ weights.T).std(axis=0)[:, None], bits)
    return replace(layer, bias=-layer(inputs).mean(axis=0), relu=relu, ceiling=ceiling)


def _on_grid(weights, bits):
    if not bits:
        return Linear(weights, np.zeros(len(weights)))
    steps = np.abs(weights).max(axis=1) / (2 ** (bits - 1) - 0.51)
    values = np.round(weights / steps[:, None])
    return Linear(values * steps[:, None], np.zeros(len(weights)), bits, steps)
