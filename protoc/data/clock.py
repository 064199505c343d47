"""Recognises a time column, and reads from it the sample rate and the gaps."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from protoc.data.numbers import plain_number
from protoc.data.text import words

# When `protoc record` received each line. USB delivers lines in bursts, so it shows no jitter.
HOST_TIME = "host_time"
_HOST_DELAY_SECONDS = 0.25
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
_TIME_WORDS = {"time", "timestamp", "datetime", "elapsed", "millis", "micros", "seconds", "uptime"}
# These could as well be a temperature, or a saturation.
_DOUBTFUL_WORDS = {"t", "ts", "stamp", "date", "epoch", "unix", "host", "in", "utc", *_UNITS}
# Unlike the other words, these never name a duration.
_CLOCK_WORDS = _TIME_WORDS - {"elapsed", "seconds"}
# A spreadsheet counts days from 1900. As seconds, such steps would be of over 10 kHz.
_DAYS, _DAY_STEP = (36_000, 73_000), 1e-4
# Seconds since 1970. A count of microseconds gets that far too, but in far longer steps.
_EPOCH, _SLOWEST_SECONDS = (1e9, 2.5e9), 60
# Whole numbers that move on by 1 at a smaller share of the samples are seconds.
_COARSE_SHARE = 0.75
# A step this many times the longest usual one has lost a sample.
GAP_FACTOR = 1.75
RATE_TOLERANCE = 0.05
# The rate is uneven if this share of the steps are this far from the mean step.
UNEVEN_SHARE, UNEVEN_BY = 0.1, 0.25


@dataclass(frozen=True, eq=False)
class Timing:
    """`lost` estimates the samples that are missing before each one: infinite if time ran back."""

    rate_hz: float | None
    lost: np.ndarray
    warnings: tuple[str, ...]


class Steps(NamedTuple):
    """Each recording's rate comes from `counts` usual steps, of which `uneven` in all stray."""

    lost: np.ndarray
    rates: np.ndarray
    counts: np.ndarray
    uneven: int


@dataclass(frozen=True, eq=False)
class Clock:
    """A time column. `guessed_unit` is set if neither its name nor its form gave the unit."""

    name: str
    seconds: np.ndarray
    guessed_unit: str | None = None

    @classmethod
    def of(cls, name: str, times: np.ndarray, is_numeric: bool) -> "Clock":
        if not is_numeric or name == HOST_TIME:
            return cls(name, times)
        if named := next((word for word in words(name) if word in _UNITS), None):
            return cls(name, times * _UNITS[named])
        steps = np.diff(times)
        step = np.median(steps[steps > 0]) if (steps > 0).any() else 0
        if 0 < step < _DAY_STEP and _DAYS[0] < times[0] < _DAYS[1]:
            return cls(name, times * 86_400, "days")
        unit = _likely_unit(times[0], step, np.count_nonzero(steps) / max(len(steps), 1))
        return cls(name, times * _UNITS[unit], unit)

    def timing(self, recordings: np.ndarray, file: str) -> Timing:
        """`recordings` holds the start and the end of each. Time may jump between them."""
        lost, rates, counts, uneven = self.steps(recordings)
        rates, counts = rates[counts > 0], counts[counts > 0]
        warnings = self._gap_warnings(lost, file)
        if not len(rates):
            return Timing(None, lost, tuple(warnings))

        rate = float(f"{np.quantile(rates, 0.5, weights=counts, method='inverted_cdf'):.3g}")
        cure = "Windows count samples, not seconds, so sample from a timer and record again."
        if not (is_near(rates.min(), rate) and is_near(rates.max(), rate)):
            warnings.append(
                f"The recordings in {file} have uneven rates, from {rates.min():.3g} to "
                f"{rates.max():.3g} Hz. {cure}"
            )
        if uneven > UNEVEN_SHARE * counts.sum() and self.name != HOST_TIME:
            warnings.append(
                f"The sample rate in {file} is uneven: {uneven / counts.sum():.0%} of the steps in "
                f'"{self.name}" are over {UNEVEN_BY:.0%} from their mean. {cure}'
            )
        return Timing(rate, lost, tuple(warnings))

    def steps(self, recordings: np.ndarray) -> Steps:
        """Recordings of one length are measured together, as there may be very many."""
        lost, uneven = np.zeros(len(self.seconds), np.float32), 0
        rates, counts = np.zeros(len(recordings)), np.zeros(len(recordings), int)
        sizes = np.diff(recordings).ravel()
        for size in np.unique(sizes[sizes > 1]):
            which = np.flatnonzero(sizes == size)
            samples = recordings[which, :1] + np.arange(size)
            steps = np.diff(self.seconds[samples])
            lost[samples[:, 1:][steps < 0]] = np.inf
            runs = (steps > 0).any(axis=1)
            which, samples, steps = which[runs], samples[runs], steps[runs]
            is_gap = steps > self._longest_usual(steps)[:, None]
            is_usual = (steps >= 0) & ~is_gap
            mean = steps.mean(axis=1, where=is_usual)
            excess = steps / mean[:, None] - 1
            lost[samples[:, 1:][is_gap]] = excess[is_gap]
            # Samples that share a stamp were read together, which says nothing of their spacing.
            moves = is_usual & (steps > 0)
            stray = steps / steps.mean(axis=1, where=moves)[:, None] - 1
            uneven += int(np.sum(moves & (np.abs(stray) > UNEVEN_BY)))
            rates[which], counts[which] = 1 / mean, is_usual.sum(axis=1)
        return Steps(lost, rates, counts, uneven)

    def _longest_usual(self, steps: np.ndarray) -> np.ndarray:
        """For each row, by the 95th percentile of its steps forward."""
        forward = (steps > 0).sum(axis=1)
        place = steps.shape[1] - forward + (0.95 * (forward - 1)).astype(int)
        longest = GAP_FACTOR * np.sort(steps)[np.arange(len(steps)), place]
        return np.maximum(longest, _HOST_DELAY_SECONDS * (self.name == HOST_TIME))

    def _gap_warnings(self, lost: np.ndarray, file: str) -> list[str]:
        warnings = []
        if len(gaps := np.flatnonzero((lost > 0) & np.isfinite(lost))):
            lengths = self.seconds[gaps] - self.seconds[gaps - 1]
            warnings.append(
                f'{file} has {len(gaps):,} gap{"s" * (len(gaps) > 1)} in "{self.name}". The '
                f"longest is {lengths.max():.3g} s, before row {gaps[lengths.argmax()] + 1:,}. "
                "No window spans a gap of over a tenth of its length."
            )
        if len(turns := np.flatnonzero(np.isinf(lost))):
            warnings.append(
                f'"{self.name}" runs backwards at row {turns[0] + 1:,} of {file}'
                + f", and at {len(turns) - 1:,} more" * (len(turns) > 1)
                + ". No window spans such a place."
            )
        return warnings


def _likely_unit(first: float, step: float, share: float) -> str:
    """The time moves on by `step`, at this `share` of the samples. Others repeat a stamp."""
    units = ("seconds", "milliseconds", "microseconds", "nanoseconds")
    for unit in units:
        if _EPOCH[0] < first * _UNITS[unit] < _EPOCH[1] and step * _UNITS[unit] <= _SLOWEST_SECONDS:
            return unit
    if step < 1 or (step == 1 and share < _COARSE_SHARE):
        return "seconds"
    # Whichever makes the rate lie between 1 and 1,000 samples a second.
    return units[1 + int(np.searchsorted([1000.5, 1.0005e6], step * share, "right"))]


def is_near(rate: float, expected: float) -> bool:
    return abs(rate / expected - 1) <= RATE_TOLERANCE


def names_a_clock(name: str) -> bool:
    """Whether the name alone says so, as it must once the rows are shuffled."""
    found = set(words(name))
    return bool(found & _CLOCK_WORDS) and found <= _TIME_WORDS | _DOUBTFUL_WORDS


def is_clock(name: str, cells: Iterable[str]) -> bool:
    """Whether a column has the name of a clock, and its first cells run like one."""
    parts = set(words(name))
    if not parts or not parts <= _TIME_WORDS | _DOUBTFUL_WORDS:
        return False
    parsed = list(map(parse_time, cells))
    times = [time for time in parsed if time is not None]
    if name == HOST_TIME or len(times) < max(3, 0.9 * len(parsed)):
        return name == HOST_TIME
    steps = np.diff(np.array(times))
    rises = steps >= 0 if parts & _TIME_WORDS else steps > 0
    return bool(rises.mean() >= 0.9 and steps.any())


def parse_time(cell: str) -> float | None:
    """A number as it is, or the seconds of an ISO date or a time of day."""
    if number := plain_number(cell):
        return float(number)
    for text in (cell.strip(), f"2000-01-01 {cell.strip()}"):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
