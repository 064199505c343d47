"""How the chip computes a window's readings, and the bytes and cycles that this takes.

Each window that is open has its own running sums. Where windows overlap so much that the samples
themselves take less room, those are stored, and summed when a window ends. Crossings always need
their channel's samples, as the mean is not known before the end.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from protoc.windows import Feature, Window
from protoc.windows.smoothing import MAX_SMOOTHING

LEVEL_BYTES = 2
CHANNEL_BYTES = 6
# What a feature keeps for each open window. These are the members of model_sums_t.
SUM_BYTES = {
    **{"mean": 4, "deviation": 4, "correlation": 4, "minimum": 2, "maximum": 2},
    **{"difference": 6, "band": 8, "crossings": 0},
}
# The recent answers, their number, and how many to use.
SMOOTHING_BYTES = 2 * MAX_SMOOTHING + 2
# Cycles are those of avr-gcc 5.4 at -Os, and tests/sensors holds them against simavr. A feature
# takes the first for each sample of each window, and the second when a window ends.
CYCLES = {
    **{"mean": (35, 750), "deviation": (60, 1400), "correlation": (90, 1100)},
    **{"minimum": (35, 130), "maximum": (35, 130), "difference": (60, 300)},
    **{"band": (140, 330), "crossings": (45, 200)},
}
PUSH_CYCLES, CHANNEL_CYCLES, SUMS_CYCLES, MOVE_CYCLES = 150, 330, 100, 7
# The most that smoothing adds to an answer.
SMOOTHING_CYCLES = 1000
# Bounds on the code, and on the frames of a push that lie under those of a prediction.
CODE_BYTES, RAW_CODE_BYTES, FRAME_BYTES = 3600, 1200, 60


@dataclass(frozen=True)
class Stream:
    window: Window

    @cached_property
    def channels(self) -> list[int]:
        """The channels that are read. A channel's place in this list is its slot."""
        return self.window.used or list(range(len(self.window.channels)))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(feature.statistic for feature in self.window.features)

    @property
    def overlap(self) -> int:
        """The most windows that one sample lies in."""
        return -(-self.window.length // self.window.hop)

    @property
    def sums_bytes(self) -> int:
        return sum(SUM_BYTES[kind] * count for kind, count in self.counts.items())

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
        """The size of model_stream_t on an AVR, less the model's input."""
        if self.window.is_raw:
            return SMOOTHING_BYTES + 3
        return SMOOTHING_BYTES + min(self._replaying_bytes, self._running_bytes)

    @property
    def code_bytes(self) -> int:
        return RAW_CODE_BYTES if self.window.is_raw else CODE_BYTES

    @property
    def stack_bytes(self) -> int:
        """A bound on what a push adds to the stack of a prediction."""
        return FRAME_BYTES + 3 * LEVEL_BYTES * len(self.channels)

    @property
    def tables(self) -> dict[str, list[bytes]]:
        """Means and deviations need no entries, since every slot has both."""
        channels = [(at, self.window.channels[at]) for at in self.channels]
        tables = {
            "channels": [
                bytes([at, channel.exponent % 256])
                + (-channel.offset % 2**32).to_bytes(4, "little")
                for at, channel in channels
            ],
            "features": list(map(self._entry, self.listed)),
        }
        return {name: pieces for name, pieces in tables.items() if pieces}

    @property
    def listed(self) -> tuple[Feature, ...]:
        return self.window.features[2 * len(self.channels) :]

    @property
    def model_bytes(self) -> int:
        return self.state_bytes + sum(len(b"".join(pieces)) for pieces in self.tables.values())

    @property
    def mean_cycles(self) -> float:
        """Of a push of floats over a long stream, less the predictions."""
        window = self.window
        summing = 0 if self.replays else self._summing_cycles * window.length
        return self._reading_cycles + (summing + self._ending_cycles) / window.hop

    @property
    def slowest_cycles(self) -> float:
        """Of the push that ends a window, less the prediction."""
        summing = 0 if self.replays else self._summing_cycles * self.overlap
        return self._reading_cycles + summing + self._ending_cycles

    def _entry(self, feature: Feature) -> bytes:
        slots = [self.channels.index(channel) for channel in feature.channels]
        return bytes(slots + [(1 << feature.other) >> 1] * (feature.statistic == "band"))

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
    def _reading_cycles(self) -> int:
        return PUSH_CYCLES + CHANNEL_CYCLES * len(self.channels)

    @property
    def _summing_cycles(self) -> int:
        """For one sample of one window."""
        kinds = (kind for kind in self.counts if kind != "crossings")
        each = sum(CYCLES[kind][0] * self.counts[kind] for kind in kinds)
        return each and SUMS_CYCLES + each

    @property
    def _ending_cycles(self) -> int:
        window = self.window
        if window.is_raw:
            return MOVE_CYCLES * len(self.channels) * max(window.length - window.hop, 0)
        passes = CYCLES["crossings"][0] * self.counts["crossings"]
        passes += self._summing_cycles * self.replays
        return window.length * passes + sum(CYCLES[k][1] * n for k, n in self.counts.items())
