"""Steadies the answers of successive windows."""

import numpy as np

from protoc.support.errors import InputError

MAX_SMOOTHING = 8


def smooth(answers: np.ndarray, count: int) -> np.ndarray:
    """The commonest of each answer and those before it, `count` in all. Ties go to the latest."""
    if count not in range(1, MAX_SMOOTHING + 1):
        raise InputError(f"--smooth cannot be {count}. Give 1 to {MAX_SMOOTHING} windows.")
    places = np.arange(len(answers))[:, None] - np.arange(count)
    recent, exists = answers[places.clip(0)], places >= 0
    votes = ((recent[:, :, None] == recent[:, None]) & exists[:, None]).sum(axis=2)
    return recent[np.arange(len(answers)), votes.argmax(axis=1)]
