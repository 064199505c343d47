"""Learns what a sensor prints at rest, to tell how far it is from that later."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from protoc.data.clock import Clock, names_a_clock
from protoc.recorder.printed import Row, clock_columns

REST_SECONDS, REST_SAMPLES = 1.5, 20
SPAN_SECONDS, SPAN_SAMPLES = 0.2, 5


class Rest:
    """Compares each channel's range over a short span with its usual range at rest.

    A range takes no notice of the level, so the sensor may come to rest in any position.
    `counters` are the channels that only ever rose. They are not watched.
    """

    def __init__(self, channels: Sequence[str], rows: list[Row]) -> None:
        values = np.array([cells for _, cells in rows], float)
        self.rate_hz = (len(rows) - 1) / seconds_of(channels, rows)
        steps = np.diff(values, axis=0)
        rises = (steps > 0).mean(axis=0) >= 0.95
        is_time = np.isin(channels, clock_columns(channels, rows))
        self.counters = [name for at, name in enumerate(channels) if rises[at] and not is_time[at]]
        self._watched = np.flatnonzero(~(rises | is_time))

        span = max(round(SPAN_SECONDS * self.rate_hz), SPAN_SAMPLES)
        ranges = np.ptp(sliding_window_view(values, span, axis=0), axis=2)
        # The median ignores a knock. Even a quiet sensor may flicker in its last digit.
        digits = [_last_digit([cells[at] for _, cells in rows]) for at in range(len(channels))]
        self._noise = np.maximum(np.median(ranges, axis=0), 2 * np.array(digits))
        self._recent, self._oldest = values[-span:], 0

    def activity(self, cells: Sequence[str]) -> float:
        """With this sample added. It is about 1 at rest."""
        self._recent[self._oldest] = list(map(float, cells))
        self._oldest = (self._oldest + 1) % len(self._recent)
        return float((np.ptp(self._recent, axis=0) / self._noise)[self._watched].max(initial=0))


def is_enough(channels: Sequence[str], rows: list[Row]) -> bool:
    return len(rows) >= REST_SAMPLES and seconds_of(channels, rows) >= REST_SECONDS


def seconds_of(channels: Sequence[str], rows: list[Row]) -> float:
    """By the sketch's clock if its name gives the unit, as lines reach this computer in bursts."""
    for at, name in enumerate(channels):
        if names_a_clock(name):
            ends = np.array([rows[0][1][at], rows[-1][1][at]], float)
            clock = Clock.of(name, ends, is_numeric=True)
            if not clock.guessed_unit and ends[1] > ends[0]:
                return float(np.ptp(clock.seconds))
    return rows[-1][0] - rows[0][0]


def _last_digit(cells: list[str]) -> float:
    """The value of the finest digit that is printed: 0.01 for 9.81."""
    parts = (cell.lower().partition("e") for cell in cells)
    powers = (float(power or 0) - len(digits.partition(".")[2]) for digits, _, power in parts)
    return 10.0 ** float(np.clip(min(powers), -30, 0))
