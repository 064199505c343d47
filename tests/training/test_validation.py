import numpy as np
import pytest
from scipy.stats import binomtest

from protoc.training.search.validation import (
    across_groups,
    duplicate_groups,
    held_out_parts,
    probabilities,
    summarize,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_folds_hold_out_each_row_once_and_keep_copies_together(rng):
    originals = rng.permutation(np.arange(300) % 100)
    x, classes = rng.normal(size=(100, 3)).astype(np.float32)[originals], originals % 4
    parts = held_out_parts(classes, duplicate_groups(x), rng)
    assert sorted(np.concatenate(parts)) == list(range(300))
    for part in parts:
        assert set(np.unique(originals[part], return_counts=True)[1]) == {3}
        assert np.bincount(classes[part]).tolist() == [15] * 4


def test_rows_that_cannot_help_repeating_are_not_copies(rng):
    switches = rng.integers(2, size=(200, 3)).astype(np.float32)
    assert len(np.unique(duplicate_groups(switches))) == 200


@pytest.mark.parametrize(("rows", "held_out"), [(6000, 1200), (500_000, 10_000)])
def test_large_tables_hold_out_one_part(rng, rows, held_out):
    [part] = held_out_parts(np.arange(rows) % 2, np.arange(rows), rng)
    assert len(part) == held_out


def test_the_interval_is_wilsons_and_copies_do_not_narrow_it():
    right, classes = np.arange(50) < 45, np.arange(50) >= 40
    once = summarize(right, right[None], classes, np.arange(50), 5)
    assert once.interval == pytest.approx(binomtest(45, 50).proportion_ci(method="wilson"), 1e-3)
    assert (once.accuracy, once.balanced_accuracy) == (0.9, 0.75)
    right, classes, groups = (np.tile(values, 4) for values in (right, classes, np.arange(50)))
    assert summarize(right, right[None], classes, groups, 5).interval == once.interval


def test_the_best_of_many_guessers_gets_little_credit_for_its_luck(rng):
    raw, reported = [], []
    for rivals in rng.random((20, 30, 100)) < 0.5:
        luckiest = rivals[rivals.mean(axis=1).argmax()]
        raw.append(luckiest.mean())
        reported.append(summarize(luckiest, rivals, np.zeros(100, int), np.arange(100), 5).accuracy)
    assert np.mean(raw) > 0.58
    assert np.mean(reported) == pytest.approx(0.5, abs=0.025)


def test_probabilities_keep_the_winner_of_negative_scores():
    shares = probabilities(np.array([[3.0, 1, -2], [-5, -1, -4], [0, 0, 0]]))
    assert shares == pytest.approx(np.array([[0.75, 0.25, 0], [0, 1, 0], [1 / 3] * 3]), abs=1e-5)


def test_a_few_groups_are_cross_validated_however_many_rows_they_have(rng):
    people = np.arange(7000) % 7
    parts = held_out_parts(np.arange(7000) % 2, people, rng)
    assert sorted(person for part in parts for person in set(people[part])) == list(range(7))


def test_the_interval_for_groups_widens_with_their_differences(rng):
    people, classes = np.arange(7000) % 7, np.zeros(7000, int)

    def interval(chances):
        right = rng.random(7000) < chances[people]
        figures = summarize(right, right[None], classes, people, 3)
        return np.ptp(across_groups(figures, right, people).interval)

    assert interval(np.full(7, 0.8)) < 0.04
    assert 0.15 < interval(np.linspace(0.65, 0.95, 7)) < 0.25
