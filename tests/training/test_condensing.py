import numpy as np
import pytest
import torch
from sklearn.datasets import make_moons

from protoc.model.parts import Prototypes, Vote
from protoc.training.parts.objectives.vote import VoteLoss
from protoc.training.parts.prototypes.condense import condense
from protoc.training.parts.prototypes.learned import slope
from protoc.training.recipe import Recipe
from training.support import digits

TRAIN, TEST = digits()
MEAN = TRAIN.x.mean(axis=0)
POINTS, CLASSES = TRAIN.x - MEAN, TRAIN.y.astype(int)


def condensed(count, points=POINTS, classes=CLASSES, how="refine", bits=7):
    """The prototypes and their classes."""
    recipe = Recipe(prototypes=count, condense=how, bits_b=bits, noise=0.4, steps=150)
    return condense(points, classes, np.ones(len(points)), recipe, np.random.default_rng(0))[:2]


def accuracy(prototypes, classes):
    scores = Vote(classes, 0, 1)(prototypes(TEST.x - MEAN), 10)
    return np.mean(scores.argmax(axis=1) == TEST.y.astype(int))


def test_every_way_beats_a_random_subset_and_refining_is_best():
    kept = [condensed(30, how=how) for how in ("select", "cluster", "refine")]
    assert all(len(classes) == 30 and len(set(classes)) == 10 for _, classes in kept)
    select, cluster, refine = (accuracy(*one) for one in kept)
    assert accuracy(Prototypes(POINTS[:30]), CLASSES[:30]) + 0.1 < select
    assert select < cluster < refine


def test_selected_points_are_rows_with_their_numbers_and_few_are_mislabelled():
    points, classes = make_moons(600, noise=0.1, random_state=0)
    classes[:60] ^= 1
    kept, own = condensed(20, points, classes, how="select")
    numbers = kept.row_numbers
    assert kept.points == pytest.approx(points[numbers])
    assert (own == classes[numbers]).all()
    # Hart's own rule would keep nearly every mislabelled point.
    assert np.mean(numbers < 60) <= 0.15


@pytest.mark.parametrize("how", ["select", "cluster", "refine"])
def test_prototypes_end_on_the_grid_and_copies_do_no_harm(how):
    points, classes = POINTS[:20].repeat(5, axis=0), CLASSES[:20].repeat(5)
    prototypes, _ = condensed(40, points, classes, how=how, bits=4)
    counts = prototypes.points / prototypes.step - 0.5
    assert counts == pytest.approx(counts.round().clip(-8, 7), abs=1e-6)


def test_points_that_fit_are_all_kept():
    kept, _ = condensed(50, POINTS[:50], CLASSES[:50])
    assert kept.row_numbers.tolist() == list(range(50))
    assert (kept.points == POINTS[:50]).all()


def test_the_slope_under_class_metrics_matches_finite_differences():
    rng, classes = np.random.default_rng(0), torch.tensor([0, 0, 1, 2, 2])
    points, prototypes = (torch.tensor(rng.normal(size=(n, 3)) / 2) for n in (8, 5))
    metrics, truth = torch.tensor(rng.normal(size=(3, 2, 3))), torch.arange(8) % 3

    def loss(prototypes):
        mapped = torch.einsum("prd,npd->npr", metrics[classes], points[:, None] - prototypes)
        shares = (-mapped.square().sum(2)).softmax(1)
        return -(shares * (classes == truth[:, None])).sum(1).log().sum()

    steps = 1e-6 * torch.eye(15, dtype=torch.float64).reshape(15, 5, 3)
    expected = [(loss(prototypes + step) - loss(prototypes - step)) / 2e-6 for step in steps]
    targets, forms = torch.eye(3).double()[truth], metrics.mT @ metrics
    found = 2 * slope(VoteLoss(classes, 3), points, targets, prototypes, forms)
    assert found.flatten().numpy() == pytest.approx(np.array(expected), abs=5e-3)
