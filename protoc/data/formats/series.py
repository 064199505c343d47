"""What the formats that hold whole takes give back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Series:
    """One take: a float32 row for each sample, and whatever else its file says of it."""

    samples: np.ndarray
    label: str | None = None
    channel_names: tuple[str, ...] | None = None
    rate_hz: float | None = None
