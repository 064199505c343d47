"""Readings are float32, as on the chip, unless that would make different readings equal."""

import numpy as np

# float32 is too coarse for a column if, of this many rows, this share of values would merge.
ROWS_TRIED, BLUR = 200, 0.15


def narrowed(x: np.ndarray) -> np.ndarray:
    """Rows as float32 or, if that loses what an int32 holds or training should see, as float64."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = x.astype(np.float32, copy=False)
        if np.can_cast(x.dtype, np.float32) or x.ndim != 2 or not x.size:
            return single
        some = np.sort(x[:: -(-len(x) // ROWS_TRIED)].astype(np.float64), axis=0)
        merges = (np.diff(some, axis=0) > 0) & (np.diff(some.astype(np.float32), axis=0) == 0)
        is_large = np.maximum(-x.min(axis=0).astype(np.float64), x.max(axis=0)) > 2**24
        is_lost = (merges.sum(axis=0) > BLUR * len(some)).any() or are_long(x[:, is_large]).any()
    return x.astype(np.float64, copy=False) if is_lost and np.isfinite(single).all() else single


def are_long(x: np.ndarray) -> np.ndarray:
    """Which readings are whole numbers that `model_encode_int` can take, and a float cannot."""
    with np.errstate(over="ignore", invalid="ignore"):
        return (x != x.astype(np.float32)) & (np.abs(x) < 2**31) & (x == np.round(x))


def as_given(x: np.ndarray) -> np.ndarray:
    """These readings as the chip would get them, each a float32 or an int32, in float64."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = x.astype(np.float32, copy=False).astype(np.float64)
    return single if x.dtype == np.float32 else np.where(are_long(x), x, single)
