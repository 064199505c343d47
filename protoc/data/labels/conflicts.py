"""Finds equal rows that have different labels."""

import numpy as np

from protoc.data.arrays import hashes
from protoc.data.dataset import Dataset

# The share of the rows that must be lost for a warning. Whole numbers, such as the answers to a
# survey, are often equal by chance, and fractions seldom.
_LOST_WHOLE, _LOST_FRACTIONS = 0.1, 0.002


def conflict_warnings(data: Dataset, classes: np.ndarray, name: str) -> list[str]:
    """Among equal rows, a model can get only those with the commonest label right.

    `classes` holds a number from 0 for each row's label.
    """
    assert data.y is not None
    # Each row's class takes the place of the lowest bits of its hash.
    bits = int(classes.max()).bit_length()
    rows = hashes(data.x) >> bits
    pairs, sizes = np.unique(rows << bits | classes.astype(np.uint64), return_counts=True)
    is_clash = np.diff(pairs >> bits) == 0
    if not is_clash.any():
        return []
    most = np.maximum.reduceat(sizes, np.flatnonzero(np.append(True, ~is_clash)))
    lost = 1 - most.sum() / len(data)
    if lost <= _LOST_FRACTIONS:
        return []
    clashing = np.flatnonzero(np.isin(rows, pairs[1:][is_clash] >> bits))
    if lost <= _LOST_WHOLE and not (data.x[clashing] % 1).any():
        return []
    first, second, *_ = dict.fromkeys(data.y[rows == rows[clashing[0]]])
    return [
        f'Equal rows have different labels in {name}, such as "{first}" and "{second}", so no '
        f"model can get over {1 - lost:.1%} of its rows right. Check the labels, or add a feature "
        "that tells those rows apart."
    ]
