"""The specification of the trigger, which finds the takes in a stream."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

MAX_HISTORY, MAX_SMOOTHING_BITS = 255, 12
# A longer event would have had its sums halved, and its length would no longer be known.
MAX_EVENT = 2**15 - 1


@dataclass(frozen=True)
class Trigger:
    """Starts an event when the activity reaches `start`, and ends it after a pause.

    A step is how far the levels of the `channels` have moved in the last `lag` samples, and the
    activity is 2^`smoothing` times a moving average of the steps. The event includes `history`
    samples before its start, and ends once the activity has been under `stop` for `pause` samples.
    One of fewer than `shortest` samples is a knock, one of more than `longest` is some other
    movement, and neither is classified. The class `background` is never announced.
    """

    channels: tuple[int, ...]
    lag: int
    smoothing: int
    start: int
    stop: int
    history: int
    pause: int
    shortest: int = 1
    longest: int = MAX_EVENT
    background: str | None = None

    @property
    def settling(self) -> int:
        """Samples of rest after which an event has ended, however strong it was."""
        halvings = (len(self.channels) * 4096 << self.smoothing).bit_length()
        decay = max(halvings - self.stop.bit_length() + 1, 0) << self.smoothing
        return self.lag + decay + self.pause

    def activity(self, levels: np.ndarray) -> np.ndarray:
        """At each sample of a stream, from its reset on."""
        steps, bits = changes(levels[:, self.channels], self.lag).sum(axis=1), self.smoothing
        averages = accumulate(steps.tolist(), lambda last, step: last - (last >> bits) + step)
        return np.fromiter(averages, np.int64, len(steps))

    def movements(self, activity: np.ndarray) -> np.ndarray:
        """The span of everything that triggers. One that has not ended reaches past the stream."""
        busy = np.flatnonzero(activity >= self.stop)
        lasts = busy[np.diff(busy, append=np.inf) > self.pause]
        strong = np.flatnonzero(activity >= self.start)
        ending, firsts = np.unique(np.searchsorted(lasts, strong), return_index=True)
        starts = np.maximum(strong[firsts] - self.history, 0)
        return np.column_stack([starts, lasts[ending] + self.pause + 1])

    def events(self, levels: np.ndarray) -> np.ndarray:
        """The span of each event that the chip classifies."""
        spans = self.movements(self.activity(levels))
        lengths, has_ended = spans[:, 1] - spans[:, 0], spans[:, 1] <= len(levels)
        return spans[has_ended & (self.shortest <= lengths) & (lengths <= self.longest)]

    def is_valid(self, used: list[int]) -> bool:
        """`used` are the channels that are read."""
        return (
            bool(self.channels)
            and list(self.channels) == [at for at in used if at in self.channels]
            and 1 <= self.lag <= self.history <= MAX_HISTORY
            and 0 <= self.smoothing <= MAX_SMOOTHING_BITS
            # Without steps the activity falls no lower than this.
            and 1 << self.smoothing <= self.stop <= self.start < 2**32
            and 1 <= self.pause <= MAX_EVENT
            and 1 <= self.shortest <= self.longest <= MAX_EVENT
            and self.history < self.longest
        )


def changes(levels: np.ndarray, lag: int) -> np.ndarray:
    """How far each channel has moved in the last `lag` samples. The first few have not moved."""
    moved = np.zeros_like(levels)
    moved[lag:] = np.abs(levels[lag:] - levels[:-lag])
    return moved
