"""What a search for similar rows gives, from a float model and from a build alike."""

from typing import NamedTuple

import numpy as np

from protoc.support.errors import InputError


class Neighbors(NamedTuple):
    """A row for each query, nearest first. Distances are squared.

    `rows` count from 0: in the user's data if the model keeps row numbers, else in its prototypes.
    """

    rows: np.ndarray
    distances: np.ndarray


def checked_count(count: int, n_prototypes: int) -> int:
    if count < 1:
        raise InputError(f"The number of neighbours cannot be {count}. Give 1 or more.")
    return min(count, n_prototypes)
