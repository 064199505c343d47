"""Takes that start and end by movement, which is measured against what a sensor prints at rest."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from protoc.data.clock import Clock, names_a_clock
from protoc.recorder.cutter import Cutter, Take
from protoc.recorder.printed import Row, clock_columns

# In multiples of the activity at rest. A take starts above MOVING, and lasts while above ACTIVE.
ACTIVE, MOVING = 2.5, 4.0
# The chip's trigger is learned from the takes, and needs to see the stillness on both sides.
SECONDS_BEFORE, SECONDS_AFTER = 0.5, 0.8
LONGEST_SECONDS = 30
_HOLD_STILL = "Hold the sensor still, as you will between movements."
# At least this much is heard to learn what rest is like, and activity is measured over a span.
REST_SECONDS, REST_SAMPLES = 1.5, 20
SPAN_SECONDS, SPAN_SAMPLES = 0.2, 5


class _Rest:
    """Compares each channel's range over a short span with its usual range at rest.

    A range takes no notice of the level, so the sensor may come to rest in any position.
    `counters` are the channels that only ever rose. They are not watched.
    """

    def __init__(self, channels: Sequence[str], rows: list[Row]) -> None:
        values = np.array([cells for _, cells in rows], float)
        self.rate_hz = (len(rows) - 1) / _seconds_of(channels, rows)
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


class ByMovement(Cutter):
    """A pause that is shorter than the stillness after a take is part of the movement."""

    def __init__(self) -> None:
        super().__init__()
        self.prompt = _HOLD_STILL
        self._rest: _Rest | None = None
        self._rows: Take = []
        self._is_moving = False
        self._still_rows = 0

    def feed(self, channels: Sequence[str], rows: list[Row], now: float) -> list[Take]:
        takes = []
        for row in rows:
            self._rows.append(row)
            if self._rest is None:
                self._learn(channels)
            elif take := self._follow(self._rest):
                takes.append(take)
        if self._rest is None:
            self.prompt = _HOLD_STILL
        else:
            self.prompt = "Recording." if self._is_moving else "Move now, and then hold still."
        return takes

    def _learn(self, channels: Sequence[str]) -> None:
        if len(self._rows) < REST_SAMPLES or _seconds_of(channels, self._rows) < REST_SECONDS:
            return
        self._rest = _Rest(channels, self._rows)
        self._keep_history(self._rest)
        for name in self._rest.counters:
            self.warnings.append(
                f'"{name}" only ever rises, like a clock, but training will take it for a sensor. '
                "Name it millis or micros with --columns, or train with --ignore."
            )

    def _follow(self, rest: _Rest) -> Take | None:
        """The take that the newest row ends."""
        activity = rest.activity(self._rows[-1][1])
        self._is_moving |= activity > MOVING
        self._still_rows = 0 if activity > ACTIVE else self._still_rows + 1
        if self._still_rows and not self._is_moving:
            self._keep_history(rest)
        elif self._still_rows >= math.ceil(SECONDS_AFTER * rest.rate_hz):
            take, self._is_moving = self._rows, False
            self._keep_history(rest)
            return take
        elif len(self._rows) > LONGEST_SECONDS * rest.rate_hz:
            # The sensor may be in a hand now, and have been on the desk when its rest was learned.
            self._rest, self._rows, self._is_moving = None, [], False
            self.warnings.append(
                f"A movement went on for over {LONGEST_SECONDS} s, and was not kept. Hold the "
                "sensor still between movements, or give --by key."
            )
        return None

    def _keep_history(self, rest: _Rest) -> None:
        self._rows = self._rows[-math.ceil(SECONDS_BEFORE * rest.rate_hz) :]


def _seconds_of(channels: Sequence[str], rows: list[Row]) -> float:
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
