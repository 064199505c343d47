"""What people bring. Every case trains without a NaN, and the integer program does the scoring."""

import numpy as np
import pytest

from protoc.data import Dataset
from protoc.training.limits import limits_of
from protoc.training.settings import Settings
from protoc.training.train import train
from training.support import blobs, integer_accuracy, integer_predictions, quick

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("method", ["protonn", "knn", "lmnn"])


@pytest.fixture(autouse=True)
def first_guess_only(monkeypatch, plain_layouts):
    monkeypatch.setattr("protoc.training.assembly.method.Method.usual_allowance", 0.1)
    monkeypatch.setattr("protoc.training.search.climb.MIN_STEPS", 100)


def odd_columns():
    x, y = blobs()
    rare_flag = np.arange(len(x)) == 5
    return np.column_stack([x, x, np.full(len(x), 9), np.zeros(len(x)), x[:, 0] > 0, rare_flag]), y


def wild_scales():
    x, y = blobs()
    x = x * [1e-6, 1e6, 1e-30, 1] + [0, 0, 0, 1e5]
    x[:2, 1] = 3e38, -3e38
    return x, y


def heavy_tails():
    x, y = blobs()
    return np.exp(x / 2), y


def exclusive_or():
    switches = np.random.default_rng(0).integers(2, size=(200, 2))
    return switches, switches.sum(axis=1) % 2


@pytest.mark.parametrize(
    "table",
    [
        pytest.param(lambda: blobs(rows=30, classes=2), id="twenty rows"),
        pytest.param(lambda: blobs(features=1, classes=2, spread=0.5), id="one feature"),
        pytest.param(lambda: blobs(rows=180, features=1000, spread=20), id="a thousand features"),
        pytest.param(lambda: blobs(rows=1800, features=12, classes=200), id="200 classes"),
        odd_columns,
        wild_scales,
        heavy_tails,
        exclusive_or,
    ],
)
@each_method
def test_it_works_untuned(one_fold, table, method):
    data = Dataset.from_arrays(*table())
    new = np.arange(len(data)) % 3 == 2
    settings = Settings(passes=1) if method == "lmnn" else None
    trained = train(data.take(~new), limits_of(8192, "uno"), settings, method=method)
    assert trained.costs.model_bytes <= 8192
    # Among so many noisy features, distances to single rows say little.
    least = 0.8 if method != "protonn" and data.x.shape[1] > len(data) else 0.95
    assert integer_accuracy(trained, data.take(new)) >= least


@each_method
def test_two_rows_are_enough(method):
    data = Dataset.from_arrays(np.array([[1.0], [2.0]]), np.array(["a", "b"]))
    assert integer_accuracy(train(data, limits_of(1024), method=method), data) == 1


def test_a_class_with_one_row_is_learned_and_pointed_out():
    x, y = blobs(rows=100)
    data = Dataset.from_arrays(np.vstack([x, [5, 5, 5, 5]]), np.append(y, 9))
    trained = train(data, limits_of(2048))
    assert integer_predictions(trained, data.x[-1:]) == ["9"]
    assert 'only one row of "9"' in trained.warnings[0]
    assert trained.validation.balanced_accuracy <= 0.75


def test_copies_of_rows_with_random_labels_do_not_look_learnable():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 10)), rng.integers(2, size=80)
    data = Dataset.from_arrays(x.repeat(5, axis=0), y.repeat(5))
    trained = train(data, settings=quick(width=10, prototypes=80))
    assert integer_accuracy(trained, data) > 0.95
    assert trained.validation.accuracy < 0.68


def test_class_weights_find_a_class_of_one_in_a_thousand():
    rng = np.random.default_rng(0)
    y = (np.arange(30_030) < 30).astype(int)
    data = Dataset.from_arrays(rng.normal(size=(len(y), 4)) + 1.6 * y[:, None], y)
    rare = rng.normal(size=(500, 4)) + 1.6
    plain, weighted = (
        train(data, settings=quick(prototypes=4, steps=300), class_weight=weight)
        for weight in (None, "balanced")
    )
    assert "--class-weight balanced" in plain.warnings[0]
    assert plain.validation.accuracy - plain.validation.balanced_accuracy > 0.2
    assert np.mean(integer_predictions(plain, rare) == "1") < 0.6
    assert np.mean(integer_predictions(weighted, rare) == "1") > 0.8


def test_features_share_a_scale_when_a_table_of_scales_would_not_fit():
    x, y = blobs(rows=150, features=600, spread=8)
    data = Dataset.from_arrays(x * np.linspace(1, 4, 600), y)
    trained = train(data, limits_of(1024), quick(width=None, prototypes=None))
    assert "share one" in trained.warnings[0]
    assert trained.validation.accuracy > 0.95
