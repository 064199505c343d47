"""The stream of a model that classifies whole takes, and may find them with a trigger."""

from dataclasses import dataclass

from protoc.backends.portable.streams.stream import LEVEL_BYTES, Stream
from protoc.windows import Takes

# A take may be long, so its squares and products are summed in eight bytes and not in four.
WIDE_SUMS, WIDER_BYTES = ("deviation", "correlation"), 4
# The counts and the state of a take, of its shape and of the trigger.
TAKE_BYTES, SHAPE_BYTES, TRIGGER_BYTES = 3, 4, 8
CELL_SUM_BYTES = 4


@dataclass(frozen=True)
class TakeStream(Stream):
    kind, square_type = "takes", "uint64_t"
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
    def period(self) -> int:
        return self.window.usual_length

    @property
    def n_wide(self) -> int:
        return sum(self.counts[kind] for kind in WIDE_SUMS)
