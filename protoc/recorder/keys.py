"""Takes that start when Enter is pressed."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from protoc.recorder.cutter import Cutter, Length, LongTake, Take
from protoc.recorder.printed import Row


class ByKey(Cutter):
    """A take ends at its `length` or, without one, at the next Enter."""

    def __init__(self, length: Length) -> None:
        super().__init__()
        self._length = length
        self._take: LongTake | None = None
        self._press: _Press | None = None

    def feed(self, channels: Sequence[str], rows: list[Row], now: float) -> list[Take]:
        takes = []
        if self._take is None:
            self._take = LongTake(self._length) if self._is_pressed() else None
        else:
            takes = self._take.feed(channels, rows, now)
            if (whole := self._take.interrupt()) and self._is_pressed():
                takes = whole
        if takes or self._take is None:
            self._take, self.prompt = None, "Press Enter to start a take."
        else:
            self.prompt = self._take.prompt if self._length else "Recording. Enter ends the take."
        return takes

    def _is_pressed(self) -> bool:
        """Input is read only while a press is awaited, so piped lines keep their turn."""
        press = self._press = self._press or _Press()
        if press.is_alive():
            return False
        self._press = None
        if not press.was_made:
            self.is_done = True
            self.warnings.append(
                "The input ended while protoc was waiting for Enter. Run it in a terminal, or pipe "
                "in a line for each press."
            )
        return press.was_made


class _Press(threading.Thread):
    """Waits for a line in a thread, since Windows cannot poll a console and a pipe alike."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.was_made = False
        self.start()

    def run(self) -> None:
        # Python aborts at exit if a thread still holds the lock of the buffer.
        unbuffered = getattr(getattr(sys.stdin, "buffer", None), "raw", sys.stdin)
        with suppress(OSError, ValueError):
            self.was_made = bool(unbuffered and unbuffered.readline())
