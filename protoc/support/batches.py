"""Keeps working memory independent of the number of rows."""

from collections.abc import Callable

import numpy as np

BATCH_ROWS = 256


def in_batches(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """`function(rows)`, computed a few rows at a time."""
    starts = range(0, max(len(rows), 1), BATCH_ROWS)
    return np.concatenate([function(rows[start : start + BATCH_ROWS]) for start in starts])
