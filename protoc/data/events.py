"""Scores a stream's announcements by what its user would notice."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class EventScore:
    """Each take of a gesture counts once. It is `found` if its class, and nothing else, is
    announced once; `wrong` if another class is; and `doubled` if there are several announcements.

    `false_events` are those in the background.
    """

    takes: int
    found: int
    missed: int
    wrong: int
    doubled: int
    false_events: int
    background_samples: int
    background_minutes: float | None

    @property
    def accuracy(self) -> float | None:
        return self.found / self.takes if self.takes else None

    @property
    def false_per_minute(self) -> float | None:
        return self.false_events / self.background_minutes if self.background_minutes else None

    def fields(self) -> dict[str, Any]:
        return asdict(self) | {"false_per_minute": self.false_per_minute}


@dataclass(frozen=True, eq=False)
class Events:
    """The label and the length of each take, and for each row the take that it lies in.

    The first `n_triggered` rows are events that the trigger found.
    """

    labels: np.ndarray
    lengths: np.ndarray
    takes: np.ndarray
    n_triggered: int
    background: str | None
    rate_hz: float | None

    def score(self, answers: np.ndarray, is_scored: np.ndarray | bool = True) -> EventScore:
        """`answers` holds each row's label, or "" for unknown. A take `is_scored` with its rows."""
        n_takes, is_background = len(self.labels), self.labels == self.background
        is_told = (np.arange(len(answers)) < self.n_triggered) & (answers != "")
        is_told &= answers != self.background
        is_right = is_told & (answers == self.labels[self.takes])
        told, right = (np.bincount(self.takes[r], minlength=n_takes) for r in (is_told, is_right))

        counts = np.ones(n_takes, bool)
        counts[self.takes] = is_scored
        gestures, background = counts & ~is_background, counts & is_background
        samples = int(self.lengths[background].sum())
        return EventScore(
            takes=int(gestures.sum()),
            found=int(np.sum(gestures & (told == 1) & (right == 1))),
            missed=int(np.sum(gestures & (told == 0))),
            wrong=int(np.sum(gestures & (told == 1) & (right == 0))),
            doubled=int(np.sum(gestures & (told > 1))),
            false_events=int(told[background].sum()),
            background_samples=samples,
            background_minutes=samples / self.rate_hz / 60 if self.rate_hz else None,
        )
