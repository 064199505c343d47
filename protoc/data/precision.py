"""Readings are float32, as on the chip, unless that would blur them."""

import numpy as np

# Rounding blurs a column if it moves a reading by more than this share of the column's width.
BLUR = 1 / 64


def narrowed(x: np.ndarray) -> np.ndarray:
    """Rows as float32 or, if that loses what an int32 holds or training should see, as float64."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = x.astype(np.float32, copy=False)
        if np.can_cast(x.dtype, np.float32) or x.ndim != 2 or not x.size:
            return single
        # A float32 has 24 bits, so only a column that is far from zero for its width can suffer.
        low, high = x.min(axis=0).astype(np.float64), x.max(axis=0).astype(np.float64)
        size = np.maximum(-low, high)
        suspects = x[:, (size > 2**24) | (size > 2**24 * BLUR * (high - low))].astype(np.float64)
        moved, width = np.abs(suspects - suspects.astype(np.float32)), np.ptp(suspects, axis=0)
        is_lost = are_long(suspects).any() or ((moved > BLUR * width) & (width > 0)).any()
    return x.astype(np.float64, copy=False) if is_lost and np.isfinite(single).all() else single


def are_long(x: np.ndarray) -> np.ndarray:
    """Which readings are whole numbers that `model_encode_int` can take, and a float cannot."""
    with np.errstate(over="ignore", invalid="ignore"):
        return (x != x.astype(np.float32)) & (np.abs(x) < 2**31) & (x == np.round(x))


def as_given(x: np.ndarray) -> np.ndarray:
    """What a sketch can give the chip of these readings, as float64."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = x.astype(np.float32, copy=False).astype(np.float64)
    return single if x.dtype == np.float32 else np.where(are_long(x), x, single)
