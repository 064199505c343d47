import numpy as np
import pytest

from protoc.training.prepare.splits import duplicate_groups, held_out_parts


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


def test_a_few_groups_are_cross_validated_however_many_rows_they_have(rng):
    people = np.arange(7000) % 7
    parts = held_out_parts(np.arange(7000) % 2, people, rng)
    assert sorted(person for part in parts for person in set(people[part])) == list(range(7))
