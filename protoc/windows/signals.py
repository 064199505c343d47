"""Made-up signals that take the window stage to its limits."""

import numpy as np

from protoc.windows.window import LOWEST_BAND, Window, band_period

LARGEST_INT32_FLOAT = 2**31 - 128


def noise(window: Window, count: int) -> np.ndarray:
    """Samples from all over the range that training saw."""
    low, high = window.ranges
    return np.random.default_rng(0).uniform(low, high, (count, len(low))).astype(np.float32)


def square_wave(window: Window, count: int, period: float) -> np.ndarray:
    """From the lowest level to the highest. Every third channel is in opposite phase."""
    is_high = (np.arange(count)[:, None] % period >= period / 2) ^ (
        np.arange(len(window.channels)) % 3 == 2
    )
    return np.where(is_high, np.inf, -np.inf).astype(np.float32)


def extremes(window: Window) -> np.ndarray:
    """Noise, a constant, both saturations, and full-scale waves, each for at least a window."""
    count = -(-window.length // window.hop) * window.hop
    varied = noise(window, count)
    steady = [np.broadcast_to(value, varied.shape) for value in (varied[0], np.inf, np.nan)]
    # The lowest band's own period drives its filter hardest.
    bands = [feature.other for feature in window.features if feature.statistic == "band"]
    periods = 2, band_period(max(bands, default=LOWEST_BAND))
    waves = [square_wave(window, count, period) for period in periods]
    return np.concatenate([varied, *steady, *waves]).astype(np.float32)


def as_integers(samples: np.ndarray) -> np.ndarray:
    lowest = np.nan_to_num(samples, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    return lowest.round().clip(-(2**31), LARGEST_INT32_FLOAT).astype(np.int32)
