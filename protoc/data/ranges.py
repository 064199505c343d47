"""Notices readings that are far from those of training, as they are in another unit."""

import numpy as np

from protoc.data.schema import Schema

ROWS_COMPARED, FEWEST_ROWS = 2000, 10
# A reading is far if it lies outside the known range by as much as that range is wide.
FAR_SHARE = 0.1
# So many widths out, a single reading is worth a warning.
WILD_WIDTHS = 100
# Readings have shrunk if the largest is this many times less than the small ones of training.
SHRUNK_BY = 20


def range_warnings(x: np.ndarray, schema: Schema, name: str) -> list[str]:
    if schema.examples is None or len(schema.examples) < FEWEST_ROWS:
        return []
    known, some = _some(schema.examples), _some(x)
    low, high = known.min(axis=0), known.max(axis=0)
    least, most = x.min(axis=0), x.max(axis=0)
    width = np.where(high > low, high - low, np.abs(high))
    # A few rows say little about a feature that is mostly zero, such as a pixel near the edge.
    is_sparse = np.mean(known == 0, axis=0) > 0.5
    width[is_sparse] = width.max()

    is_far = np.mean((some < low - width) | (some > high + width), axis=0) >= FAR_SHARE
    is_far |= np.maximum(low - least, most - high) > WILD_WIDTHS * width
    is_far |= _have_shrunk(some, known)
    if not is_far.any():
        return []
    at, others = int(is_far.argmax()), int(is_far.sum()) - 1
    column = f'"{schema.feature_names[at]}"' if schema.feature_names else f"Feature {at + 1}"
    return [
        f"{column} runs from {least[at]:g} to {most[at]:g} in {name}, far outside the training "
        f"range of about {low[at]:g} to {high[at]:g}"
        + f", and {others:,} more {'are' if others > 1 else 'is'} as far off" * bool(others)
        + ". Check the units and the order of the columns."
    ]


def _have_shrunk(x: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Too small a unit may well stay inside the range, huddled at zero."""
    sizes = np.sort(np.abs(known), axis=0)
    zeros = np.sum(sizes == 0, axis=0)
    small = sizes[np.minimum(zeros + (len(sizes) - zeros) // 10, len(sizes) - 1), range(len(zeros))]
    is_telling = np.count_nonzero(x, axis=0) >= max(len(x) / 2, FEWEST_ROWS / 2)
    return is_telling & (np.abs(x).max(axis=0) * SHRUNK_BY < small)


def _some(x: np.ndarray) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(len(x))[:ROWS_COMPARED]
    return x[rows].astype(np.float64)
