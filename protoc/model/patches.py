"""The geometry of a sliding window, which convolutions and pools share, in floats and integers."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Rows, columns, channels. Channels vary fastest, then columns. A signal has one column.
Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Patches:
    """Patches of `size` rows and columns, `stride` apart, on an input with a rim of `padding`."""

    shape: Shape
    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)

    @property
    def channels(self) -> int:
        return self.shape[2]

    @property
    def grid(self) -> tuple[int, int]:
        """How many patches there are, down and across."""
        down, across = (
            (self.shape[axis] + 2 * self.padding[axis] - self.size[axis]) // self.stride[axis] + 1
            for axis in (0, 1)
        )
        return down, across

    @property
    def count(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def values(self) -> int:
        """How many values one patch holds."""
        return self.size[0] * self.size[1] * self.channels

    def of(self, x: np.ndarray, fill: float = 0) -> np.ndarray:
        """For each flat input, every patch in turn, with its values ordered as in the input."""
        rim = [(0, 0), *((pad, pad) for pad in self.padding), (0, 0)]
        padded = np.pad(x.reshape(len(x), *self.shape), rim, constant_values=fill)
        windows = sliding_window_view(padded, self.size, axis=(1, 2))
        chosen = windows[:, :: self.stride[0], :: self.stride[1]]
        return np.moveaxis(chosen, 3, 5).reshape(len(x), self.count, self.values)
