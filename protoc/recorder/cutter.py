"""What decides where takes start and end, and the simplest way: one long take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from protoc.recorder.printed import Row

Take = list[Row]


@dataclass(frozen=True)
class Length:
    """When a recording ends by itself, if it does. The seconds are this computer's."""

    rows: int | None = None
    seconds: float | None = None

    def __bool__(self) -> bool:
        return bool(self.rows or self.seconds)

    def __str__(self) -> str:
        parts = (self.seconds and f"{self.seconds:g} s", self.rows and f"{self.rows:,} rows")
        return " or ".join(part for part in parts if part)

    def is_reached(self, rows: int, seconds: float) -> bool:
        return rows >= (self.rows or math.inf) or seconds >= (self.seconds or math.inf)


class Cutter(ABC):
    """`prompt` tells the user what to do now. Once it `is_done`, it gives no more takes."""

    def __init__(self) -> None:
        self.prompt = ""
        self.is_done = False
        self.warnings: list[str] = []

    @abstractmethod
    def feed(self, channels: Sequence[str], rows: list[Row], now: float) -> list[Take]:
        """The takes that have ended. It is called for every read, from the first row on."""

    def interrupt(self) -> list[Take]:
        """The takes that Ctrl-C ends, rather than cuts short."""
        return []


class LongTake(Cutter):
    """Everything from the first row on."""

    def __init__(self, length: Length) -> None:
        super().__init__()
        self.prompt = f"Recording for {length}." if length else "Recording. Ctrl-C ends the take."
        self._length = length
        self._rows: Take = []

    def feed(self, channels: Sequence[str], rows: list[Row], now: float) -> list[Take]:
        self._rows += rows
        if self._rows and self._length.is_reached(len(self._rows), now - self._rows[0][0]):
            self.is_done = True
        return [self._rows[: self._length.rows]] if self.is_done else []

    def interrupt(self) -> list[Take]:
        return [self._rows] if self._rows and not self._length else []
