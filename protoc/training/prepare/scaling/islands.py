"""Finds where a column's readings lie, when wide voids part them.

Failed reads, a sentinel such as -9999, and two sites with different offsets all leave such voids.
"""

from typing import NamedTuple

import numpy as np

# The sorted readings are cut into this many cells with equally many rows.
CELLS = 200
# A cell is a void if it is this many times wider than all the narrower cells together.
VOID = 2.0
MOST_VOIDS = CELLS // 8


class Island(NamedTuple):
    """The lowest and the highest of some readings, and their share of the rows."""

    low: float
    high: float
    share: float

    @property
    def width(self) -> float:
        return self.high - self.low


def islands(column: np.ndarray) -> list[Island]:
    """From the lowest up. A stray reading in a void may belong to none."""
    ordered = np.sort(column).astype(np.float64)
    edges = ordered[np.linspace(0, len(ordered) - 1, CELLS + 1).round().astype(int)]
    widths = np.diff(edges)
    rising = np.sort(widths)
    narrower = np.append(0, np.cumsum(rising)[:-1])
    is_void = ((rising > VOID * narrower) & (narrower > 0))[-MOST_VOIDS:]
    if not is_void.any():
        return [Island(ordered[0], ordered[-1], 1.0)]
    voids = np.flatnonzero(widths >= rising[-MOST_VOIDS:][is_void][0])
    # A void cell may begin or end with readings of the island beside it.
    shore = narrower[-MOST_VOIDS:][is_void][0] * VOID / 4
    found = []
    for low, high in zip(edges[[0, *voids + 1]], edges[[*voids, CELLS]], strict=True):
        first, end = ordered.searchsorted(low - shore), ordered.searchsorted(high + shore, "right")
        found.append(Island(ordered[first], ordered[end - 1], (end - first) / len(ordered)))
    return found


def inhabited(found: list[Island]) -> list[Island]:
    """Those whose readings differ, and are too many to be glitches."""
    return [one for one in found if one.width > 0 and one.share > 4 / CELLS]
