"""Finds equal rows that have different labels."""

import numpy as np

from protoc.data.dataset import Dataset

# The share of the rows that must be lost for a warning. Whole numbers, such as the answers to a
# survey, are often equal by chance, and fractions seldom.
_LOST_WHOLE, _LOST_FRACTIONS = 0.1, 0.002
_BLOCK_READINGS = 2**20


def conflict_warnings(data: Dataset, name: str) -> list[str]:
    """Of such rows, a model can get only those with the commonest label right."""
    assert data.y is not None
    _, rows, counts = np.unique(_hashes(data.x), return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(counts[rows] > 1)
    labels, classes = np.unique(data.y[repeated], return_inverse=True)
    pairs, sizes = np.unique(rows[repeated] * len(labels) + classes, return_counts=True)
    most = np.minimum(counts, 1)
    np.maximum.at(most, pairs // len(labels), sizes)
    lost, clashing = 1 - most.sum() / len(data), np.flatnonzero((most < counts)[rows])
    if lost <= (_LOST_FRACTIONS if (data.x[clashing] % 1).any() else _LOST_WHOLE):
        return []
    first, second, *_ = dict.fromkeys(data.y[rows == rows[clashing[0]]])
    return [
        f'Equal rows have different labels in {name}, such as "{first}" and "{second}", so no '
        f"model can get over {1 - lost:.1%} of its rows right. Check the labels, or add a feature "
        "that tells those rows apart."
    ]


def _hashes(x: np.ndarray) -> np.ndarray:
    """Of each row's bits, since sorting the rows themselves takes far longer."""
    count = x.shape[1] * x.itemsize // 4
    weights = np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)
    blocks = np.array_split(x, 1 + x.size // _BLOCK_READINGS)
    # Adding zero turns −0 into 0.
    return np.concatenate([np.add(one, 0, order="C").view(np.uint32) @ weights for one in blocks])
