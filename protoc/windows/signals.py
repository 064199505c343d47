"""Made-up signals that take a stream to its limits."""

import numpy as np

from protoc.windows.frontend import LOWEST_BAND, Frontend, band_period
from protoc.windows.takes import Takes
from protoc.windows.window import Window

# A made-up take has no more readings than this, since each is sent over a serial line.
MOST_READINGS = 6000


def noise(window: Frontend, count: int) -> np.ndarray:
    """Samples from all over the range that training saw."""
    low, high = window.ranges
    return np.random.default_rng(0).uniform(low, high, (count, len(low))).astype(np.float32)


def square_wave(window: Frontend, count: int, period: float) -> np.ndarray:
    """From the lowest level to the highest. Every third channel is in opposite phase."""
    is_high = (np.arange(count)[:, None] % period >= period / 2) ^ (
        np.arange(len(window.channels)) % 3 == 2
    )
    return np.where(is_high, np.inf, -np.inf).astype(np.float32)


def rest(window: Frontend, count: int) -> np.ndarray:
    return noise(window, 1).repeat(count, axis=0)


def extremes(window: Window) -> np.ndarray:
    """The hard signals one after another, each for at least a window."""
    return np.concatenate(_hard(window, -(-window.length // window.hop) * window.hop))


def extreme_takes(takes: Takes) -> list[np.ndarray]:
    """The shortest takes, the hard signals, and a take far longer than the usual one."""
    most = MOST_READINGS // len(takes.channels)
    lengths = 1, 2, 3, min(20 * takes.usual_length, most)
    return [*(noise(takes, n) for n in lengths), *_hard(takes, min(takes.usual_length, most // 8))]


def extreme_events(takes: Takes) -> np.ndarray:
    """A knock, a movement that goes on for too long, and a usual one, each followed by rest."""
    trigger, most = takes.trigger, MOST_READINGS // len(takes.channels)
    assert trigger
    parts = []
    for count in (1, trigger.longest + trigger.history, takes.usual_length // 2 + 1):
        parts += [square_wave(takes, min(count, most), 2 * trigger.lag)]
        parts += [rest(takes, min(trigger.settling, most))]
    return np.concatenate([rest(takes, trigger.history // 2), *parts])


def as_integers(samples: np.ndarray) -> np.ndarray:
    lowest = np.nan_to_num(samples, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    return lowest.astype(np.float64).round().clip(-(2**31), 2**31 - 1).astype(np.int32)


def _hard(window: Frontend, count: int) -> list[np.ndarray]:
    """Noise, a constant, both saturations, and full-scale waves."""
    varied = noise(window, count)
    steady = [np.full_like(varied, value) for value in (varied[0], np.inf, np.nan)]
    # The lowest band's own period drives its filter hardest.
    bands = [feature.other for feature in window.features if feature.statistic == "band"]
    periods = 2, band_period(max(bands, default=LOWEST_BAND))
    return [varied, *steady, *(square_wave(window, count, period) for period in periods)]
