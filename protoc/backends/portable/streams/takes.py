"""The stream of a model that classifies whole takes, and may find them with a trigger."""

from dataclasses import dataclass

from protoc.backends.portable.streams.stream import LEVEL_BYTES, Stream
from protoc.windows import Takes

# A take may be long, so its squares and products are summed in eight bytes and not in four.
WIDE_SUMS, WIDER_BYTES, WIDER_CYCLES = ("deviation", "correlation"), 4, 70
# The counts and the state of a take, of its shape and of the trigger.
TAKE_BYTES, SHAPE_BYTES, TRIGGER_BYTES = 3, 4, 8
CELL_SUM_BYTES = 4
# What each feature takes when a take ends, and each value of the shape.
ENDING_CYCLES = {
    **{"mean": 1500, "deviation": 4200, "correlation": 3700, "minimum": 130, "maximum": 130},
    **{"difference": 1700, "band": 1700},
}
POINT_CYCLES = 480
# For each sample and channel. A cell is seldom finished, and that is counted in.
CELL_CYCLES, WATCHING_CYCLES = 70, 45
TRIGGER_CYCLES = 200
BASE_CODE_BYTES, SUMS_CODE_BYTES, SHAPE_CODE_BYTES, TRIGGER_CODE_BYTES = 1100, 3900, 900, 900


@dataclass(frozen=True)
class TakeStream(Stream):
    kind, square_type, answering_cycles = "takes", "uint64_t", 100
    functions = (*Stream.functions, "event_end")

    window: Takes

    @property
    def sums_bytes(self) -> int:
        return super().sums_bytes + WIDER_BYTES * self.n_wide

    @property
    def state_bytes(self) -> int:
        takes, slots = self.window, len(self.channels)
        shape = takes.points and SHAPE_BYTES + slots * (2 * takes.points + CELL_SUM_BYTES)
        trigger = takes.trigger and TRIGGER_BYTES + LEVEL_BYTES * slots * takes.trigger.history
        return TAKE_BYTES + self.sums_bytes + shape + (trigger or 0)

    @property
    def _own_code_bytes(self) -> int:
        takes = self.window
        return (
            BASE_CODE_BYTES
            + SUMS_CODE_BYTES * bool(takes.features)
            + SHAPE_CODE_BYTES * bool(takes.points)
            + TRIGGER_CODE_BYTES * bool(takes.trigger)
        )

    @property
    def period(self) -> int:
        return self.window.usual_length

    @property
    def mean_cycles(self) -> float:
        return self._watching_cycles + self._adding_cycles + self._ending_cycles / self.period

    @property
    def slowest_cycles(self) -> float:
        """The push that starts an event adds all of the history, and may be the slower."""
        replayed = self.window.trigger.history if self.window.trigger else 0
        most = max(self._ending_cycles, replayed * self._adding_cycles)
        return self._watching_cycles + self._adding_cycles + most

    @property
    def n_wide(self) -> int:
        return sum(self.counts[kind] for kind in WIDE_SUMS)

    @property
    def _watching_cycles(self) -> int:
        watching = TRIGGER_CYCLES + WATCHING_CYCLES * len(self.channels)
        return self._reading_cycles + watching * bool(self.window.trigger)

    @property
    def _adding_cycles(self) -> int:
        cells = CELL_CYCLES * len(self.channels) * bool(self.window.points)
        return self._summing_cycles + WIDER_CYCLES * self.n_wide + cells

    @property
    def _ending_cycles(self) -> int:
        features = sum(ENDING_CYCLES[kind] * count for kind, count in self.counts.items())
        return features + POINT_CYCLES * self.window.points * len(self.channels)
