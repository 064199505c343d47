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
# What each feature takes when a window ends.
ENDING_CYCLES = {
    **{"mean": 750, "deviation": 1400, "correlation": 1100, "minimum": 130, "maximum": 130},
    **{"difference": 300, "band": 330, "crossings": 200},
}
CROSSING_CYCLES, MOVE_CYCLES = 45, 7
CODE_BYTES, RAW_CODE_BYTES = 3600, 1200


@dataclass(frozen=True)
class WindowStream(Stream):
    kind, square_type, answering_cycles = "windows", "uint32_t", 1000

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
    def _own_code_bytes(self) -> int:
        return RAW_CODE_BYTES if self.window.is_raw else CODE_BYTES

    @property
    def period(self) -> int:
        return self.window.hop

    @property
    def mean_cycles(self) -> float:
        window = self.window
        summing = 0 if self.replays else self._summing_cycles * window.length
        return self._reading_cycles + (summing + self._ending_cycles) / window.hop

    @property
    def slowest_cycles(self) -> float:
        summing = 0 if self.replays else self._summing_cycles * self.overlap
        return self._reading_cycles + summing + self._ending_cycles

    def _history_bytes(self, n_channels: int) -> int:
        """The samples, and the place for the next."""
        return n_channels and LEVEL_BYTES * n_channels * self.window.length + 2

    @property
    def _running_bytes(self) -> int:
        return self.overlap * (self.sums_bytes + 2) + self._history_bytes(self.counts["crossings"])

    @property
    def _replaying_bytes(self) -> int:
        return self.sums_bytes + 2 + self._history_bytes(len(self.channels))

    @property
    def _ending_cycles(self) -> int:
        window = self.window
        if window.is_raw:
            return MOVE_CYCLES * len(self.channels) * max(window.length - window.hop, 0)
        passes = CROSSING_CYCLES * self.counts["crossings"]
        passes += self._summing_cycles * self.replays
        return window.length * passes + sum(ENDING_CYCLES[k] * n for k, n in self.counts.items())
