import numpy as np
import pytest

from protoc.data import Dataset
from protoc.training.parts.images import image_side
from protoc.training.prepare.scaling.plain import fit_channel_scaling
from training.support import digits, task_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_scaling(x):
    return task_of(Dataset.from_arrays(x, np.arange(len(x)) % 2)).rows.inputs.scaling


def levels_of(x, fit=fit_scaling):
    x = x.astype(np.float32)
    return fit(x)(x).round()


def middle_spread(levels):
    return np.ptp(np.quantile(levels, [0.25, 0.75], axis=0), axis=0)


def test_bytes_are_their_own_levels(rng):
    x = rng.integers(3, 200, (500, 20))
    assert (levels_of(x) == x).all()


def test_pixels_share_one_scale_and_zero_stays_zero():
    x = digits()[0].x
    assert fit_scaling(x).is_shared
    assert (levels_of(x)[x == 0] == 0).all()


def test_scales_a_million_apart_all_keep_their_resolution(rng):
    x = rng.normal(size=(1000, 4)) * [1e-6, 1, 1e6, 1] + [0, 0, 0, 1e4]
    assert middle_spread(levels_of(x)).min() > 20


@pytest.mark.parametrize("features", [1, 3])
def test_outliers_do_not_take_the_resolution(rng, features):
    x = rng.normal(size=(1000, features))
    x[:3], x[3:5] = 1e9, -3e38
    levels = levels_of(x)
    assert middle_spread(levels).min() > 8
    assert (levels[:3] == 255).all()


def test_a_heavy_tail_is_logarithmic_and_keeps_both_ends_apart(rng):
    x = np.column_stack([rng.lognormal(0, 2, 2000), rng.normal(size=2000)]).astype(np.float32)
    assert fit_scaling(x).logarithmic.tolist() == [True, False]
    assert (np.diff(np.quantile(levels_of(x)[:, 0], [0.05, 0.25, 0.5, 0.9, 0.99])) >= 4).all()


@pytest.mark.parametrize("failed", [[0], [-9999], [2**31 - 1], [-9999, 1e6]])
@pytest.mark.parametrize("share", [0.03, 0.3])
def test_failed_readings_lie_just_beyond_the_others_and_cost_no_bytes(rng, failed, share):
    x, is_failed = rng.normal(101_325, 3, (1000, 2)), rng.random(1000) < share
    x[is_failed, 0] = rng.choice(failed, is_failed.sum())
    levels = levels_of(x)
    assert not fit_scaling(x).ramps
    assert middle_spread(levels[~is_failed]).min() > 16
    assert set(levels[is_failed, 0]) <= {0, 255} - set(levels[~is_failed, 0])


def test_a_rare_flag_and_rare_spikes_survive(rng):
    x = np.zeros((3000, 3))
    x[:2, 0], x[:20, 1], x[:, 2] = 1, rng.uniform(50, 90, 20), 7
    levels = levels_of(x)
    assert levels[:2, 0].min() > 100
    assert len(np.unique(levels[:20, 1])) > 10
    assert not levels[20:, :2].any()


def test_a_forced_shared_scaling_covers_every_feature(rng):
    x = rng.normal(size=(500, 6)) * np.arange(1, 7)
    assert fit_channel_scaling(x.astype(np.float32), 1).is_shared
    assert middle_spread(levels_of(x, lambda x: fit_channel_scaling(x, 1))).min() >= 3


def test_images_are_told_from_other_rows_of_a_square_length(rng):
    pixels = digits()[0].x
    assert image_side(pixels) == 8
    assert image_side(rng.permutation(pixels, axis=1)) is None
    assert image_side(rng.normal(size=(500, 100)).cumsum(axis=1)) is None
