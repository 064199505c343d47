"""Small tables, and settings that train on them in a moment."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import load_digits, make_blobs

from protoc.data import Dataset
from protoc.program import simulator
from protoc.training.limits import limits_of
from protoc.training.plan import plan
from protoc.training.prepare.task import Options, prepare
from protoc.training.settings import Settings


def digits():
    """The training and the test part."""
    data = Dataset.from_arrays(*load_digits(return_X_y=True))
    order = np.random.default_rng(0).permutation(len(data))
    return data.take(order[:1200]), data.take(order[1200:])


def blobs(rows=300, features=4, classes=3, spread=1.0):
    return make_blobs(rows, features, centers=classes, cluster_std=spread, random_state=1)


def quick(**settings):
    """Leaves the search nothing to try."""
    fixed = {"width": 4, "prototypes": 12, "relevance": 0, "steps": 100}
    return Settings(**fixed | {"noise": 0.2, "variation": 0, "warp": 0} | settings)


def task_of(data, limits=None, **options):
    return prepare(data, limits or limits_of(), Options(**options))


def method_for(name, task, **settings):
    return plan(task, [name], Settings(**settings))[1][0]


def rows_of(levels, classes, shape=None):
    """Rows with these very levels, which no scaling would give."""
    rows = task_of(Dataset.from_arrays(*blobs(30))).rows
    weights = np.ones(classes.max() + 1)
    return replace(rows, levels=levels, classes=classes, class_weights=weights, shape=shape)


def accuracy(model, data):
    return np.mean(model.predict(data.x) == data.y)


def integer_predictions(trained, x):
    return np.array(trained.model.labels)[simulator.predict(trained.program, x)]


def integer_accuracy(trained, data):
    return np.mean(integer_predictions(trained, data.x) == data.y)


def write_csv(path, x, y):
    header = ",".join([*(f"f{index}" for index in range(x.shape[1])), "label"])
    np.savetxt(path, np.column_stack([x, y]), "%g", ",", header=header, comments="")
    return str(path)
