"""The stream of a sliding window.

Each window that is open has its own running sums. Where windows overlap so much that the samples
themselves take less room, those are stored, and summed when a window ends. Crossings always need
their channel's samples, as the mean is not known before the end.
"""

from dataclasses import dataclass

from protoc.backends.portable.streams.stream import LEVEL_BYTES, Stream
from protoc.windows import Window
from protoc.windows.smoothing import MAX_SMOOTHING

# The recent answers, their number, and how many to use.
SMOOTHING_BYTES = 2 * MAX_SMOOTHING + 2


@dataclass(frozen=True)
class WindowStream(Stream):
    kind, square_type = "windows", "uint32_t"

    window: Window

    @property
    def overlap(self) -> int:
        """The most windows that one sample lies in."""
        return -(-self.window.length // self.window.hop)

    @property
    def replays(self) -> bool:
        """Whether storing the samples takes less RAM than running sums do."""
        return not self.window.is_raw and self._replaying_bytes < self._running_bytes

    @property
    def n_stored(self) -> int:
        """How many channels' samples are kept."""
        return len(self.channels) if self.replays else self.counts["crossings"]

    @property
    def state_bytes(self) -> int:
        if self.window.is_raw:
            return SMOOTHING_BYTES + 3
        return SMOOTHING_BYTES + min(self._replaying_bytes, self._running_bytes)

    @property
    def period(self) -> int:
        return self.window.hop

    def _history_bytes(self, n_channels: int) -> int:
        """The samples, and the place for the next."""
        return n_channels and LEVEL_BYTES * n_channels * self.window.length + 2

    @property
    def _running_bytes(self) -> int:
        return self.overlap * (self.sums_bytes + 2) + self._history_bytes(self.counts["crossings"])

    @property
    def _replaying_bytes(self) -> int:
        return self.sums_bytes + 2 + self._history_bytes(len(self.channels))
