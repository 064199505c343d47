"""Turns a log of samples into the rows that a model is trained on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from protoc.data import Dataset, log
from protoc.data.bookkeeping import counter_warnings
from protoc.data.clock import Timing, is_near
from protoc.errors import CheckFailed, InputError
from protoc.limits import DEFAULT_BUDGET
from protoc.model.scaling import Scaling
from protoc.program.stream import Stream
from protoc.training.devices import one_thread
from protoc.training.selection import select
from protoc.training.target import TIME_MARGIN, Target
from protoc.windows import Channel, Window
from protoc.windows import window as bounds

# A short log is cut into windows more often than the chip will, up to this many in all. A raw
# window looks new at any shift, and its features only at a large one.
FEATURE_WINDOWS, RAW_WINDOWS = 4000, 20_000
FEATURE_SHIFTS, RAW_SHIFTS = 10, 25
# The stream may take this share of the board's RAM, of the budget, and of the time.
RAM_SHARE, BUDGET_SHARE, TIME_SHARE = 0.25, 0.25, 0.5
# A channel's levels cover all but this share of its readings at each end, and then as much of
# the rest as lies within this many times that range. Eight bits leave less to spare than twelve.
TAIL, FENCE, RAW_FENCE = 0.001, 2.0, 0.1
# A feature that hardly varies in training still gets this range.
LEAST_RANGE = 64


@dataclass(frozen=True)
class Windowing:
    """How a user asks for a log to be cut. `features` names kinds, or is "all"."""

    length: int | None = None
    hop: int | None = None
    rate_hz: float | None = None
    features: str | None = None

    def __post_init__(self) -> None:
        others = {"--hop": self.hop, "--rate": self.rate_hz, "--window-features": self.features}
        for flag, value in others.items():
            if self.length is None and value is not None:
                raise InputError(f"{flag} is for windows. Give --window too, or leave it out.")
        for flag, count, allowed in (
            ("--window", self.length, range(bounds.MIN_LENGTH, bounds.MAX_LENGTH + 1)),
            ("--hop", self.hop, range(1, bounds.MAX_HOP + 1)),
        ):
            if count is not None and count not in allowed:
                raise InputError(
                    f"{flag} cannot be {count}. Give {allowed[0]} to {allowed[-1]:,} samples."
                )
        if self.rate_hz is not None and not 1e-3 <= self.rate_hz <= 1e6:
            raise InputError(f"--rate cannot be {self.rate_hz:g}. Give samples a second, as in 50.")
        if unknown := self.kinds - set(bounds.STATISTICS):
            raise InputError(
                f'There is no window feature "{min(unknown)}". Give all, or some of '
                f"{','.join(bounds.STATISTICS)}."
            )

    @property
    def kinds(self) -> set[str]:
        if self.features in (None, "all"):
            return set(bounds.STATISTICS)
        return {"mean", "deviation", *(kind.strip() for kind in str(self.features).split(","))}


def training_rows(
    data: Dataset, windowing: Windowing, target: Target, is_raw: bool, name: str = "the log"
) -> Dataset:
    """A row for each window, or with no window the rows as they are, grouped for validation.

    If `is_raw`, the rows are the windows' levels, for a convolution, and not their features.
    """
    if windowing.length is None:
        doubts = counter_warnings(data.x, data.feature_names, "give its column to --ignore")
        return log.grouped_table(replace(data, warnings=(*data.warnings, *doubts)))
    length = int(windowing.length)
    hop = int(windowing.hop or length // 2)
    _check(data, windowing, is_raw, name)
    timing = log.timing_of(data, name)
    runs, warnings = log.unbroken_runs(data, timing, length, name)
    rate, doubts = _rate(data, timing, windowing.rate_hz)
    warnings += doubts + _suspects(data, runs) + _lost_labels(data, runs)

    window = Window(length, hop, _channels(data, length, is_raw), rate_hz=rate)
    if not is_raw:
        possible = bounds.possible_features(length, len(window.channels))
        window = replace(
            window, features=tuple(f for f in possible if f.statistic in windowing.kinds)
        )
    data, runs = log.grouped(replace(data, warnings=(*data.warnings, *warnings)), runs, length, hop)
    rows = log.renumbered(log.cut(data, window, runs, _stride(window, runs)))
    if not (is_raw or windowing.features):
        rows = _with_useful_features(rows, window, target)
    _check_size(rows.window or window, target)
    return rows


def window_scaling(x: np.ndarray, window: Window) -> Scaling:
    """Levels are taken as they are. Features get twice the range that they have in training, or
    a movement that is stronger or quicker than all the known ones would pass for the nearest.
    """
    if window.is_raw:
        return Scaling.covering(np.zeros(x.shape[1]), np.full(x.shape[1], window.top))
    low, high = np.quantile(x, [TAIL, 1 - TAIL], axis=0, method="nearest").astype(np.float64)
    spare = np.maximum(high - low, LEAST_RANGE) / 2
    return Scaling.covering(low - spare, high + spare)


def _check(data: Dataset, windowing: Windowing, is_raw: bool, name: str) -> None:
    if data.x.shape[1] > bounds.MAX_CHANNELS:
        raise InputError(
            f"{name} has {data.x.shape[1]:,} channels, and a window can have "
            f"{bounds.MAX_CHANNELS}. With --window, each row must be one sample."
        )
    if is_raw and windowing.features:
        raise InputError("--embedding conv takes the raw window. Leave out --window-features.")


def _check_size(window: Window, target: Target) -> None:
    if len(window.features) > bounds.MAX_FEATURES:
        raise InputError(
            f"Those are {len(window.features):,} features, and a window can have "
            f"{bounds.MAX_FEATURES}. Name fewer, or leave out --window-features."
        )
    needed, chip = Stream(window).state_bytes + window.n_readings, target.chip
    if chip and needed > chip.ram_bytes - target.reserve_ram:
        cure = "a shorter --window" if window.is_raw else "a longer --hop, fewer --window-features"
        raise CheckFailed(
            f"The stream alone needs {needed:,} B of RAM, and the {chip.title} has "
            f"{max(chip.ram_bytes - target.reserve_ram, 0):,} B beside a sketch. Use {cure}, "
            "fewer channels, or a larger board."
        )


def _rate(data: Dataset, timing: Timing, given: float | None) -> tuple[float | None, list[str]]:
    clock, found = data.clock, timing.rate_hz
    if clock and found and clock.guessed_unit and not given:
        return found, [
            f'"{clock.name}" is taken to be in {clock.guessed_unit}, so the rate is {found:g} Hz. '
            "If not, give --rate."
        ]
    if clock and found and given and not clock.guessed_unit and not is_near(found, given):
        return float(given), [f'--rate is {given:g} Hz, but "{clock.name}" shows {found:g} Hz.']
    return float(given) if given else found, []


def _suspects(data: Dataset, runs: np.ndarray) -> list[str]:
    """Channels that look like something else."""
    warnings = []
    within = np.ones(len(data) - 1, bool)
    within[runs[1:, 0] - 1] = within[runs[:-1, 1] - 1] = False
    for at, name in enumerate(data.feature_names or map(str, range(1, data.x.shape[1] + 1))):
        steps = np.diff(data.x[:, at])
        if np.mean(steps[within] > 0) > 0.98:
            warnings.append(
                f'Column "{name}" only rises, and is learned from. If it is a clock or a '
                f"counter, give --time-column {name}."
            )
        elif steps.any() and np.mean(steps[within] != 0) < 1e-4:
            warnings.append(
                f'Column "{name}" changes only between recordings, and is learned from. If it '
                f"is no sensor, give --group {name} or --recording {name}."
            )
    return warnings


def _lost_labels(data: Dataset, runs: np.ndarray) -> list[str]:
    kept = data.take(runs[:, 0]).labels()
    return [
        f'No run of "{label}" is as long as a window, so the model will lack that class.'
        for label in data.labels()
        if label not in kept
    ]


def _channels(data: Dataset, length: int, is_raw: bool) -> tuple[Channel, ...]:
    """The finest levels that cover each channel, less its glitches."""
    top, fence = bounds.top_level(length, is_raw), RAW_FENCE if is_raw else FENCE
    channels = []
    for at in range(data.x.shape[1]):
        column = data.x[:, at].astype(np.float64)
        first, last = np.quantile(column, [TAIL, 1 - TAIL], method="nearest")
        margin = fence * (last - first) or math.inf
        low, high = max(column.min(), first - margin), min(column.max(), last + margin)
        size = max(abs(low), abs(high))
        span = max(high - low or size or 1, size * (top + 1) / 2**26)
        exponent = math.floor(math.log2((top + 1) / span))
        exponent = max(-bounds.MAX_EXPONENT, min(exponent, bounds.MAX_EXPONENT))
        offset = round(math.ldexp((low + high) / 2, exponent) - top / 2)
        offset = max(-bounds.MAX_OFFSET, min(offset, bounds.MAX_OFFSET))
        name = data.feature_names[at] if data.feature_names else None
        channels.append(Channel(name, exponent, offset, float(low), float(high)))
    return tuple(channels)


def _stride(window: Window, runs: np.ndarray) -> int:
    """A divisor of the hop, so that the chip's own windows are among those cut."""
    most = RAW_WINDOWS if window.is_raw else FEATURE_WINDOWS
    shifts = RAW_SHIFTS if window.is_raw else FEATURE_SHIFTS
    least = max(window.length / shifts, float(np.diff(runs).sum()) / most)
    divisors = (n for n in range(1, window.hop + 1) if window.hop % n == 0 and n >= least)
    # Windows that are nearly the same teach no more, however small the hop.
    return next(divisors, window.hop * max(window.length // shifts // window.hop, 1))


def _with_useful_features(rows: Dataset, window: Window, target: Target) -> Dataset:
    board = target.timed_on
    most_bytes = min(RAM_SHARE * board.ram_bytes, BUDGET_SHARE * (target.budget or DEFAULT_BUDGET))
    most_ending = TIME_SHARE * TIME_MARGIN * (target.max_ms or math.inf) * board.clock_hz / 1000
    most_mean = TIME_SHARE * board.clock_hz / window.rate_hz if window.rate_hz else math.inf

    def fits(candidate: Window) -> bool:
        stream = Stream(candidate)
        in_time = stream.slowest_cycles <= most_ending and stream.mean_cycles <= most_mean
        return in_time and stream.state_bytes + candidate.n_readings <= most_bytes

    assert rows.groups is not None and rows.cuts
    classes, n_apart = rows.classes(rows.labels()), np.diff(rows.cuts.runs).sum() / window.length
    with one_thread():
        chosen = select(window, rows.x, classes, rows.groups, n_apart, fits)
    x = rows.x[:, [window.features.index(feature) for feature in chosen.features]]
    return replace(
        rows, x=np.ascontiguousarray(x), feature_names=chosen.reading_names, window=chosen
    )
