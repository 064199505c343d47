"""What a stream may take of the board, before the model behind it has its share."""

import math

from protoc.backends import Costs, backend_for
from protoc.support.errors import CheckFailed, InputError
from protoc.support.limits import Limits
from protoc.training.limits import TIME_MARGIN, chip_of, timed_on
from protoc.windows import Frontend
from protoc.windows.frontend import MAX_FEATURES

# The stream may take this share of the board's RAM, of the budget, and of the time.
RAM_SHARE, BUDGET_SHARE, TIME_SHARE = 0.25, 0.25, 0.5


def stream_costs(window: Frontend, limits: Limits) -> Costs:
    return backend_for(timed_on(limits)).stream_costs(window)


def stream_bytes(limits: Limits) -> float:
    """The most RAM for a stream's state, with the model's input."""
    return min(RAM_SHARE * timed_on(limits).ram_bytes, BUDGET_SHARE * limits.budget)


def is_within_shares(window: Frontend, limits: Limits) -> bool:
    stream, clock_hz = stream_costs(window, limits), timed_on(limits).clock_hz
    most_ending = TIME_SHARE * TIME_MARGIN * (limits.max_ms or math.inf) * clock_hz / 1000
    most_mean = TIME_SHARE * clock_hz / window.rate_hz if window.rate_hz else math.inf
    in_time = stream.encode_cycles <= most_ending and stream.push_cycles <= most_mean
    return in_time and stream.input_bytes <= stream_bytes(limits)


def check_size(window: Frontend, limits: Limits, cure: str) -> None:
    """Refuses a stream that the board cannot hold at all. `cure` is what would shrink it."""
    if len(window.features) > MAX_FEATURES:
        raise InputError(
            f"Those are {len(window.features):,} features, and a stream can have "
            f"{MAX_FEATURES}. Name fewer, or leave out --window-features."
        )
    needed, chip = stream_costs(window, limits).input_bytes, chip_of(limits)
    if chip and needed > chip.ram_bytes - limits.reserve_ram:
        raise CheckFailed(
            f"The stream alone needs {needed:,} B of RAM, and the {chip.title} has "
            f"{max(chip.ram_bytes - limits.reserve_ram, 0):,} B beside a sketch. Use {cure}, "
            "fewer channels, a lower --reserve-ram, or a larger board."
        )
