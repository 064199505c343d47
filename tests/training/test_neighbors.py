"""`--method knn` and `--method lmnn`, from rows to the integer program."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from protoc.data import Dataset
from protoc.support.errors import CheckFailed, InputError
from protoc.training.limits import limits_of
from protoc.training.settings import Settings
from protoc.training.train import train
from training.support import accuracy, blobs, digits, integer_accuracy, quick

TRAIN, TEST = digits()
FEW = TRAIN.take(slice(300))
BLOBS = Dataset.from_arrays(*blobs(rows=90))

pytestmark = pytest.mark.usefixtures("plain_layouts")


@pytest.mark.parametrize(("vote", "weights"), [("plain", "uniform"), ("inverse", "distance")])
def test_knn_equals_scikit_learns_when_nothing_is_condensed(vote, weights):
    x, y = blobs(rows=400, spread=6)
    # Whole readings, in units that differ, lose nothing by becoming levels.
    x = (x * [3, 1, 2, 0.5]).round() + np.array([0, 500, -70, 0])
    known, new = x[:150], x[150:].clip(x[:150].min(axis=0), x[:150].max(axis=0))
    settings = Settings(neighbors=5, vote=vote)
    trained = train(Dataset.from_arrays(known, y[:150]), None, settings, method="knn")

    scale = StandardScaler().fit(known).transform
    expected = KNeighborsClassifier(5, weights=weights).fit(scale(known), y[:150])
    scores = trained.model.scores(new)
    shares = scores / scores.sum(axis=1, keepdims=True)
    assert shares == pytest.approx(expected.predict_proba(scale(new)), abs=1e-4)
    assert trained.validation.condensing_cost is None


def test_noisy_labels_get_more_neighbours_than_a_fine_pattern():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (400, 1))
    fine, noisy = (x[:, 0] * 40).astype(int) % 2, (x[:, 0] > 0.5) ^ (rng.random(400) < 0.25)
    chosen = [
        train(Dataset.from_arrays(x, y), method="knn").recipe.neighbors for y in (fine, noisy)
    ]
    assert chosen[0] <= 5 < chosen[1]


def test_rows_keep_their_numbers_while_there_is_room(no_search, one_fold):
    numbered = train(BLOBS, method="knn")
    assert numbered.model.prototypes.row_numbers.tolist() == list(range(90))
    tight = train(BLOBS, limits_of(numbered.costs.model_bytes - 60), method="knn").model
    assert (len(tight.prototypes.points), tight.prototypes.row_numbers) == (90, None)

    chosen = train(BLOBS, limits_of(250), Settings(condense="select"), method="knn").model
    rows = BLOBS.x[chosen.prototypes.row_numbers]
    assert len(rows) < 45
    assert chosen.prototypes.points == pytest.approx(chosen.transform(rows), abs=0.3)


@pytest.mark.parametrize("method", ["knn", "lmnn"])
def test_rows_are_condensed_to_the_budget_at_a_known_cost(no_search, one_fold, method):
    trained = train(FEW, limits_of(1500, "uno"), Settings(steps=100), method=method)
    assert 1300 < trained.costs.model_bytes <= 1500
    assert integer_accuracy(trained, TEST) > 0.94
    assert abs(trained.validation.condensing_cost) < 0.07


def test_a_deadline_condenses_rows_that_the_budget_would_hold(no_search, one_fold):
    trained = train(BLOBS, limits_of(8192, max_ms=0.25), Settings(steps=50), method="knn")
    assert trained.costs.deadline_cycles <= 0.25 * 16_000
    assert trained.recipe.prototypes < 90
    assert integer_accuracy(trained, BLOBS) > 0.98


def test_class_metrics_are_planned_for_and_reach_the_program(no_search, one_fold):
    trained = train(FEW, limits_of(3000), Settings(metric="class", steps=100), method="lmnn")
    assert len(trained.model.metrics) == 10
    assert trained.program.search.metrics
    assert 2500 < trained.costs.model_bytes <= 3000
    assert integer_accuracy(trained, TEST) > 0.93


@pytest.mark.parametrize("solver", ["joint", "alternating"])
def test_lmnn_gives_protonn_a_better_start(no_search, one_fold, solver):
    rng, y = np.random.default_rng(0), np.arange(200) % 4
    # The classes differ only in a small difference between features that are loud.
    loud = rng.normal(0, 10, (200, 3))
    data = Dataset.from_arrays(np.c_[loud, loud[:, 0] + rng.normal(y, 0.1)], y)
    settings = (
        quick(solver=solver, init=init, width=2, steps=1, noise=0) for init in (None, "lmnn")
    )
    usual, started = (accuracy(train(data, None, one).model, data) for one in settings)
    assert usual < 0.6 < 0.97 < started


@pytest.mark.parametrize("method", ["knn", "lmnn"])
def test_an_impossible_budget_is_refused_with_one_that_works(no_search, one_fold, method):
    with pytest.raises(CheckFailed, match="Give --budget") as refusal:
        train(BLOBS, limits_of(20), method=method)
    smallest = refusal.value.details["smallest_budget"]
    trained = train(
        BLOBS, limits_of(smallest), Settings(steps=20, embedding="linear"), method=method
    )
    assert trained.costs.model_bytes <= smallest


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("knn", Settings(gamma=1), "--gamma does not apply to --method knn.*use --method protonn"),
        ("protonn", Settings(vote="plain"), "--vote does not apply.*--method knn or lmnn"),
        ("knn", Settings(neighbors=300), "255 --neighbors"),
        ("lmnn", Settings(metric="class", bits_b=4), "points in bytes"),
    ],
)
def test_wrong_settings_are_named(method, settings, message):
    with pytest.raises(InputError, match=message):
        train(BLOBS, None, settings, method=method)
