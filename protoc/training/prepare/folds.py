"""Folds for the quick checks that come before training."""

import numpy as np


def folds_of(classes: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The fold of each row. Groups stay whole, and each class is spread over the folds."""
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    return (np.argsort(np.argsort(classes[firsts], kind="stable")) % count)[groups]
