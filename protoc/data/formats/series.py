"""What the formats that hold whole takes give back."""

from dataclasses import dataclass

import numpy as np

from protoc.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Series:
    """One take: a float32 row for each sample, and whatever else its file says of it."""

    samples: np.ndarray
    label: str | None = None
    channel_names: tuple[str, ...] | None = None
    rate_hz: float | None = None


class NotData(InputError):
    """A file that is whole, but holds no readings. In a folder it is named and passed over."""
