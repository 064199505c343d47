"""LMNN's parts against its equations."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from protoc.model.parts import Prototypes, Vote, distances_by_class
from protoc.training.parts.embeddings.metric_learning import class_metrics, shared_metric
from protoc.training.parts.objectives import impostors as searching
from protoc.training.parts.objectives.impostors import impostors, target_neighbors
from protoc.training.parts.objectives.margin import MarginLoss, factors, minimize, nearest_psd
from protoc.training.recipe import Recipe

PUSH = 0.7
# The last two classes have fewer rows than a row has targets.
CLASSES = np.repeat([0, 1, 2, 3], [14, 12, 2, 1])
X = np.random.default_rng(0).normal(size=(len(CLASSES), 3)) + CLASSES[:, None]
TARGETS = target_neighbors(X, CLASSES, 3)
each_kind = pytest.mark.parametrize("n_metrics", [1, 4])


def random_forms(n_metrics, seed):
    roots = np.random.default_rng(seed).normal(size=(n_metrics, 3, 3))
    return roots.mT @ roots


def distances(forms):
    """From each point to each, in the metric of the second."""
    gaps = X[:, None] - X
    return np.einsum("ild,lde,ile->il", gaps, forms[CLASSES % len(forms)], gaps)


def published_loss(forms):
    d = distances(forms)
    return sum(
        d[i, j] + PUSH * np.maximum(1 + d[i, j] - d[i, own != CLASSES], 0).sum()
        for i, own in enumerate(CLASSES)
        for j in set(TARGETS[i]) - {i}
    )


def watching_every_pair(n_metrics):
    objective = MarginLoss(X, CLASSES, TARGETS, PUSH, n_metrics)
    far, near = np.nonzero(CLASSES[:, None] != CLASSES)
    objective.watch((near, far))
    return objective


def test_targets_are_the_nearest_of_the_same_class():
    d = distances(np.eye(3)[None])
    for i, own in enumerate(CLASSES):
        nearest = [j for j in np.argsort(d[i]) if CLASSES[j] == own and j != i]
        assert TARGETS[i].tolist() == [*nearest, i, i, i][:3]


@each_kind
def test_the_loss_is_the_published_one_and_its_gradient_matches_finite_differences(n_metrics):
    forms = random_forms(n_metrics, 1)
    loss, gradient = watching_every_pair(n_metrics)(forms)
    steps = 1e-7 * np.eye(forms.size).reshape(-1, *forms.shape)
    slopes = [(published_loss(forms + one) - published_loss(forms - one)) / 2e-7 for one in steps]
    assert loss == pytest.approx(published_loss(forms))
    assert gradient.ravel() == pytest.approx(slopes, abs=1e-4)


@each_kind
def test_the_incremental_gradient_equals_the_full_one(n_metrics):
    running, sets = watching_every_pair(n_metrics), set()
    for seed in range(10):
        forms = random_forms(n_metrics, seed)
        assert running(forms)[1] == pytest.approx(watching_every_pair(n_metrics)(forms)[1])
        sets.add(running.violated.tobytes())
    assert len(sets) == 10


@each_kind
@pytest.mark.parametrize("most", [3, 50])
@pytest.mark.parametrize("tree_points", [0, 10**6], ids=["trees", "products"])
def test_the_search_finds_the_nearest_impostors(monkeypatch, n_metrics, most, tree_points):
    monkeypatch.setattr(searching, "TREE_POINTS", tree_points)
    monkeypatch.setattr(searching, "MAX_IMPOSTORS", most)
    forms, reach = random_forms(n_metrics, 2), np.linspace(0, 20, len(X))
    d = np.where(CLASSES[:, None] != CLASSES, distances(forms), np.inf)
    wanted = {(i, j) for i in range(len(X)) for j in np.argsort(d[i])[:most] if d[i, j] < reach[i]}
    near, far = impostors(X, CLASSES, factors(forms), reach)
    assert set(zip(near, far, strict=True)) == wanted
    assert (np.diff(CLASSES[far]) >= 0).all()


def test_the_projection_drops_the_negative_eigenvalue():
    assert nearest_psd(np.array([[1.0, 2], [2, 1]])) == pytest.approx(np.full((2, 2), 1.5))


def test_the_convex_problem_has_one_minimum_whatever_the_start():
    objective = MarginLoss(X, CLASSES, TARGETS, PUSH, 1)
    ends = [minimize(objective, random_forms(1, seed), 500, None) for seed in (3, 4)]
    assert published_loss(ends[0]) == pytest.approx(published_loss(ends[1]), rel=0.02)
    assert published_loss(ends[0]) < 0.9 * published_loss(np.eye(3)[None])
    assert np.linalg.eigvalsh(ends).min() > -1e-9


@pytest.mark.parametrize("width", [1, 6])
def test_the_metric_finds_the_direction_that_noise_hides(width):
    rng, classes = np.random.default_rng(0), np.arange(400) % 4
    x = np.c_[rng.normal(classes, 0.15), rng.normal(0, 3, (400, 5))]
    metric = shared_metric(x[:200], classes[:200], Recipe(width=width))

    def accuracy(points):
        return (
            KNeighborsClassifier(3)
            .fit(points[:200], classes[:200])
            .score(points[200:], classes[200:])
        )

    assert metric.shape == (width, 6)
    assert accuracy(x) < 0.6 < 0.97 < accuracy(x @ metric.T)


def test_class_metrics_win_where_classes_stretch_in_different_directions():
    rng, classes = np.random.default_rng(0), np.arange(1500) % 3
    x = rng.normal(size=(1500, 6)) * (0.15 + np.eye(3).repeat(2, axis=1))[classes]
    points = x @ shared_metric(x[:150], classes[:150], Recipe(width=6)).T

    def accuracy(metrics):
        d = distances_by_class(points[150:], Prototypes(points[:150]), classes[:150], metrics)
        return np.mean(Vote(classes[:150], 0, 3)(d, 3).argmax(axis=1) == classes[150:])

    assert (
        accuracy(class_metrics(points[:150], classes[:150], 3, Recipe())) > accuracy(None) + 0.005
    )


@pytest.mark.parametrize(
    ("x", "classes"),
    [
        (X + 1000 * CLASSES[:, None], CLASSES),
        (X[:4], np.arange(4)),
        (X[:2].repeat(5, axis=0), np.repeat([0, 1], 5)),
        (X, np.arange(len(X)) % 2),
    ],
    ids=["no impostors", "no targets", "copies", "no pattern"],
)
def test_degenerate_rows_give_metrics_of_full_rank(x, classes):
    shared = shared_metric(x, classes, Recipe(width=3))
    own = class_metrics(x @ shared.T, classes, classes.max() + 2, Recipe())
    assert (np.linalg.matrix_rank([shared, *own]) == 3).all()
