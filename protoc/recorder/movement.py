"""Takes that start and end by movement."""

import math
from collections.abc import Sequence

from protoc.recorder.cutter import Cutter, Take
from protoc.recorder.printed import Row
from protoc.recorder.rest import Rest, is_enough

# In multiples of the activity at rest. A take starts above MOVING, and lasts while above ACTIVE.
ACTIVE, MOVING = 2.5, 4.0
# The chip's trigger is learned from the takes, and needs to see the stillness on both sides.
SECONDS_BEFORE, SECONDS_AFTER = 0.5, 0.8
LONGEST_SECONDS = 30
_HOLD_STILL = "Hold the sensor still, as you will between movements."


class ByMovement(Cutter):
    """A pause that is shorter than the stillness after a take is part of the movement."""

    def __init__(self) -> None:
        super().__init__()
        self.prompt = _HOLD_STILL
        self._rest: Rest | None = None
        self._rows: Take = []
        self._is_moving = False
        self._still_rows = 0

    def feed(self, channels: Sequence[str], rows: list[Row], now: float) -> list[Take]:
        takes = []
        for row in rows:
            self._rows.append(row)
            if self._rest is None:
                self._learn(channels)
            elif take := self._follow(self._rest):
                takes.append(take)
        if self._rest is None:
            self.prompt = _HOLD_STILL
        else:
            self.prompt = "Recording." if self._is_moving else "Move now, and then hold still."
        return takes

    def _learn(self, channels: Sequence[str]) -> None:
        if not is_enough(channels, self._rows):
            return
        self._rest = Rest(channels, self._rows)
        self._keep_history(self._rest)
        for name in self._rest.counters:
            self._warn(
                f'"{name}" only ever rises, like a clock, but training will take it for a sensor. '
                "Name it millis or micros with --columns, or train with --ignore."
            )

    def _follow(self, rest: Rest) -> Take | None:
        """The take that the newest row ends."""
        activity = rest.activity(self._rows[-1][1])
        self._is_moving |= activity > MOVING
        self._still_rows = 0 if activity > ACTIVE else self._still_rows + 1
        if self._still_rows and not self._is_moving:
            self._keep_history(rest)
        elif self._still_rows >= math.ceil(SECONDS_AFTER * rest.rate_hz):
            take, self._is_moving = self._rows, False
            self._keep_history(rest)
            return take
        elif len(self._rows) > LONGEST_SECONDS * rest.rate_hz:
            # The sensor may be in a hand now, and have been on the desk when its rest was learned.
            self._rest, self._rows, self._is_moving = None, [], False
            self._warn(
                f"A movement went on for over {LONGEST_SECONDS} s, and was not kept. Hold the "
                "sensor still between movements, or give --by key."
            )
        return None

    def _keep_history(self, rest: Rest) -> None:
        self._rows = self._rows[-math.ceil(SECONDS_BEFORE * rest.rate_hz) :]

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
