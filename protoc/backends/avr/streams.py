"""The code, stack and cycles of each kind of stream, whose state and tables are portable.

Cycles are those of avr-gcc 5.4 at -Os, and tests/backends holds them against simavr.
"""

from collections import Counter
from dataclasses import dataclass
from functools import singledispatch

from protoc.backends.portable.streams import Stream, TakeStream, WindowStream
from protoc.backends.portable.streams.stream import LEVEL_BYTES
from protoc.windows import Frontend, Takes, Window

# What a feature takes for each sample that is added to its sums.
ADDING_CYCLES = {
    **{"mean": 35, "deviation": 60, "correlation": 90, "minimum": 35, "maximum": 35},
    **{"difference": 60, "band": 140, "crossings": 0},
}
PUSH_CYCLES, CHANNEL_CYCLES, SUMS_CYCLES = 150, 330, 100
# Every channel looks at every void, and one of them skips it.
VOID_CYCLES, SKIPPING_CYCLES, VOIDS_CODE_BYTES = 25, 60, 250
# A bound on the frames of a push that lie under those of a prediction.
FRAME_BYTES = 60

# What each feature takes when a window ends.
WINDOW_ENDING_CYCLES = {
    **{"mean": 750, "deviation": 1400, "correlation": 1100, "minimum": 130, "maximum": 130},
    **{"difference": 300, "band": 330, "crossings": 200},
}
CROSSING_CYCLES, MOVE_CYCLES = 45, 7
WINDOW_CODE_BYTES, RAW_CODE_BYTES = 3600, 1200

# What each feature takes when a take ends, each value of the shape, and adding to a wide sum.
TAKE_ENDING_CYCLES = {
    **{"mean": 1500, "deviation": 4200, "correlation": 3700, "minimum": 130, "maximum": 130},
    **{"difference": 1700, "band": 1700},
}
POINT_CYCLES, WIDER_CYCLES = 480, 70
# For each sample and channel. A cell is seldom finished, and that is counted in.
CELL_CYCLES, WATCHING_CYCLES = 70, 45
TRIGGER_CYCLES = 200
TAKE_CODE_BYTES, SUMS_CODE_BYTES, SHAPE_CODE_BYTES, TRIGGER_CODE_BYTES = 1100, 3900, 900, 900


@dataclass(frozen=True)
class Pushing:
    """Bounds on what a stream adds to a library, and its cycles with the predictions left out."""

    code_bytes: int
    stack_bytes: int
    # A push of floats while the stream is at its busiest, and the call that gives an answer.
    mean_cycles: float
    slowest_cycles: float
    # The most that choosing what to announce adds to a prediction.
    answering_cycles: int


@singledispatch
def pushing(window: Frontend) -> Pushing:
    raise NotImplementedError


@pushing.register
def _of_windows(window: Window) -> Pushing:
    stream = WindowStream(window)
    summing = _summing_cycles(stream)
    if window.is_raw:
        ending = MOVE_CYCLES * len(stream.channels) * max(window.length - window.hop, 0)
    else:
        passes = CROSSING_CYCLES * stream.counts["crossings"] + summing * stream.replays
        ending = window.length * passes + _total(WINDOW_ENDING_CYCLES, stream.counts)
    running, reading = 0 if stream.replays else summing, _reading_cycles(stream)
    return Pushing(
        code_bytes=(RAW_CODE_BYTES if window.is_raw else WINDOW_CODE_BYTES) + _voids_code(stream),
        stack_bytes=_stack_bytes(stream),
        mean_cycles=reading + (running * window.length + ending) / window.hop,
        slowest_cycles=reading + running * stream.overlap + ending,
        answering_cycles=1000,
    )


@pushing.register
def _of_takes(takes: Takes) -> Pushing:
    stream, slots = TakeStream(takes), len(takes.used)
    watching = _reading_cycles(stream)
    watching += (TRIGGER_CYCLES + WATCHING_CYCLES * slots) * bool(takes.trigger)
    adding = _summing_cycles(stream) + WIDER_CYCLES * stream.n_wide
    adding += CELL_CYCLES * slots * bool(takes.points)
    ending = _total(TAKE_ENDING_CYCLES, stream.counts) + POINT_CYCLES * takes.points * slots
    # The push that starts an event adds all of the history, and may be the slower.
    starting = takes.trigger.history * adding if takes.trigger else 0
    code = TAKE_CODE_BYTES + SUMS_CODE_BYTES * bool(takes.features)
    code += SHAPE_CODE_BYTES * bool(takes.points) + TRIGGER_CODE_BYTES * bool(takes.trigger)
    return Pushing(
        code_bytes=code + _voids_code(stream),
        stack_bytes=_stack_bytes(stream),
        mean_cycles=watching + adding + ending / stream.period,
        slowest_cycles=watching + adding + max(ending, starting),
        answering_cycles=100,
    )


def _voids_code(stream: Stream) -> int:
    return VOIDS_CODE_BYTES * bool(stream.voids)


def _stack_bytes(stream: Stream) -> int:
    return FRAME_BYTES + 3 * LEVEL_BYTES * len(stream.channels)


def _reading_cycles(stream: Stream) -> int:
    skipping = len(stream.voids) * (SKIPPING_CYCLES + VOID_CYCLES * len(stream.channels))
    return PUSH_CYCLES + CHANNEL_CYCLES * len(stream.channels) + skipping


def _summing_cycles(stream: Stream) -> int:
    """To add one sample to one set of sums."""
    each = _total(ADDING_CYCLES, stream.counts)
    return each and SUMS_CYCLES + each


def _total(cycles: dict[str, int], counts: Counter[str]) -> int:
    return sum(cycles[kind] * count for kind, count in counts.items())
