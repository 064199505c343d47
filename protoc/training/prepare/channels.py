"""What is learned of a log's channels: their levels, their rate, and whether they are sensors."""

import math

import numpy as np

from protoc.data import Dataset
from protoc.data.clock import Timing, is_near
from protoc.errors import InputError
from protoc.model.scaling import TOP_LEVEL, Scaling
from protoc.windows import Channel, Frontend
from protoc.windows import frontend as bounds

# A channel's levels cover all but this share of its readings at each end, and then as much of
# the rest as lies within this many times that range. Eight bits leave less to spare than twelve.
TAIL, FENCE, RAW_FENCE = 0.001, 2.0, 0.1
# A feature that hardly varies in training still gets this range.
LEAST_RANGE = 64


def fit_channels(data: Dataset, top: int, headroom: float = 1) -> tuple[Channel, ...]:
    """The finest levels up to `top` that cover each channel, less its glitches.

    They cover `headroom` times the range of the readings, at the least.
    """
    fence = RAW_FENCE if top < 256 else FENCE
    channels = []
    for at in range(data.x.shape[1]):
        column = data.x[:, at].astype(np.float64)
        first, last = np.quantile(column, [TAIL, 1 - TAIL], method="nearest")
        margin = fence * (last - first) or math.inf
        low, high = max(column.min(), first - margin), min(column.max(), last + margin)
        size = max(abs(low), abs(high))
        span = max(headroom * (high - low or size or 1), size * (top + 1) / 2**26)
        exponent = math.floor(math.log2((top + 1) / span))
        exponent = max(-bounds.MAX_EXPONENT, min(exponent, bounds.MAX_EXPONENT))
        offset = round(math.ldexp((low + high) / 2, exponent) - top / 2)
        offset = max(-bounds.MAX_OFFSET, min(offset, bounds.MAX_OFFSET))
        name = data.feature_names[at] if data.feature_names else None
        channels.append(Channel(name, exponent, offset, float(low), float(high)))
    return tuple(channels)


def window_scaling(x: np.ndarray, window: Frontend) -> Scaling:
    """Levels are taken as they are. Features get twice the range that they have in training, or
    a movement that is stronger or quicker than all the known ones would pass for the nearest.
    """
    if window.is_raw:
        return Scaling.covering(np.zeros(x.shape[1]), np.full(x.shape[1], TOP_LEVEL))
    low, high = np.quantile(x, [TAIL, 1 - TAIL], axis=0, method="nearest").astype(np.float64)
    spare = np.maximum(high - low, LEAST_RANGE) / 2
    return Scaling.covering(low - spare, high + spare)


def check_width(data: Dataset, name: str, cure: str) -> None:
    if data.x.shape[1] > bounds.MAX_CHANNELS:
        raise InputError(
            f"{name} has {data.x.shape[1]:,} channels, and a stream can have "
            f"{bounds.MAX_CHANNELS}. {cure}"
        )


def sample_rate(
    data: Dataset, timing: Timing, given: float | None
) -> tuple[float | None, list[str]]:
    clock, found = data.clock, timing.rate_hz
    if clock and found and clock.guessed_unit and not given:
        return found, [
            f'"{clock.name}" is taken to be in {clock.guessed_unit}, so the rate is {found:g} Hz. '
            "If not, give --rate."
        ]
    if clock and found and given and not clock.guessed_unit and not is_near(found, given):
        return float(given), [f'--rate is {given:g} Hz, but "{clock.name}" shows {found:g} Hz.']
    return float(given) if given else found, []


def suspects(data: Dataset, runs: np.ndarray) -> list[str]:
    """Channels that look like something else."""
    warnings = []
    within = np.ones(len(data) - 1, bool)
    within[runs[1:, 0] - 1] = within[runs[:-1, 1] - 1] = False
    if not within.any():
        return []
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
