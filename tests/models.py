"""Float models made in a moment without training, and data to try them on."""

from functools import cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling


@cache
def digits():
    """Rows and classes to fit on, then others to test on."""
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(x))
    x, y = x[order].astype(np.float32), y[order]
    return x[:1200], y[:1200], x[1200:], y[1200:]


def clustered_model(x, y, weights, per_class, gamma, scaling=None):
    """`weights` apply to raw readings. The prototypes are each class's clusters."""
    scaling = scaling or Scaling.covering(x.min(axis=0), x.max(axis=0))
    layer = Linear(weights * 2.0**-scaling.exponents, np.zeros(len(weights)))
    layer = Linear(layer.weights, -layer(scaling(x)).mean(axis=0))
    embedded = layer(scaling(x))
    classes = np.unique(y)
    points = [
        KMeans(per_class, n_init=1, random_state=0).fit(embedded[y == c]).cluster_centers_
        for c in classes
    ]
    return Model(
        scaling,
        (layer,),
        Prototypes(np.vstack(points)),
        Vote(classes.repeat(per_class), gamma),
        tuple(map(str, classes)),
        tuple(f"f{i}" for i in range(x.shape[1])),
        Sample.draw(x, y, held_out=False),
    )


@cache
def digits_model(width=16, per_class=6):
    x, y, _, _ = digits()
    axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False).Vh[:width]
    shared = Scaling.covering(np.zeros(64), np.full(64, 16))
    return clustered_model(x, y, axes.astype(np.float64), per_class, 0.15, shared)


def write_csv(path, x, y=None):
    header = [f"f{i}" for i in range(x.shape[1])] + ["label"] * (y is not None)
    table = x if y is None else np.column_stack([x, y])
    np.savetxt(path, table, fmt="%.9g", delimiter=",", header=",".join(header), comments="")
    return path
