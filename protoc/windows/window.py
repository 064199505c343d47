"""A window that slides over a stream. `features` defines what is computed from it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from protoc.windows.channel import Channel
from protoc.windows.features import readings
from protoc.windows.frontend import Feature, Frontend, possible_features

MIN_LENGTH, MAX_LENGTH = 2, 4096
MAX_HOP = 10_000


@dataclass(frozen=True)
class Window(Frontend):
    """The last `length` samples, every `hop` samples.

    The model's readings are the `features`. Without any, they are the levels themselves, sample
    after sample.
    """

    noun = "window"
    slides = True

    length: int
    hop: int
    channels: tuple[Channel, ...]
    features: tuple[Feature, ...] = ()
    rate_hz: float | None = None

    def rows(self, samples: np.ndarray, spans: np.ndarray) -> np.ndarray:
        return readings(self, samples, spans[:, 0], self.length)

    def spans(self, n_samples: int) -> np.ndarray:
        return np.add.outer(np.arange(0, n_samples - self.length + 1, self.hop), (0, self.length))

    def predicted(self, samples: np.ndarray) -> np.ndarray:
        return self.spans(len(samples))

    @property
    def n_readings(self) -> int:
        return len(self.features) or self.length * len(self.channels)

    @property
    def top(self) -> int:
        return top_level(self.length, self.is_raw)

    @property
    def possible(self) -> tuple[Feature, ...]:
        return possible_features(self.length, len(self.channels))

    @property
    def identity(self) -> bytes:
        return json.dumps([self.length, *self._computation]).encode()

    def fields(self) -> dict[str, Any]:
        return {"length": self.length, "hop": self.hop, **super().fields()}

    def is_valid(self, n_readings: int) -> bool:
        return (
            type(self.length) is type(self.hop) is int
            and MIN_LENGTH <= self.length <= MAX_LENGTH
            and 1 <= self.hop <= MAX_HOP
            and super().is_valid(n_readings)
        )


def top_level(length: int, is_raw: bool) -> int:
    """Twelve bits, less what keeps the squares about a window's mean below 2^31 in all."""
    if is_raw:
        return 255
    return 4095 if length <= 256 else 2047 if length <= 1024 else 1023
