"""The specification of learning: a running mean of embedded points for each class taught."""

import json
import zlib
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from protoc import records
from protoc.program import simulator
from protoc.program.ops import Linear, UnitLength
from protoc.program.program import Program

MAX_COUNT = 255
# Fields of an op that change its bytes or its cycles, and no point.
_ARRANGEMENT = ("layout",)


class Status(IntEnum):
    """model_status_t"""

    OK = 0
    FULL = 1
    SATURATED = 2
    BAD_INDEX = 3
    MISMATCH = 4
    DAMAGED = 5
    STORAGE_FAILED = 6


@dataclass(frozen=True)
class Mean:
    """The mean of `count` points, plus one half, with `fraction_bits` below the point.

    The half makes dropping the fraction give the nearest coordinate.
    """

    count: int
    values: tuple[int, ...]


# By class index.
Means = dict[int, Mean]


def coordinate_range(program: Program) -> tuple[int, int]:
    last = program.layers[-1]
    assert isinstance(last, Linear | UnitLength)
    return last.low, last.high


def fraction_bits(program: Program) -> int:
    """What 16 bits leave beside a coordinate."""
    low, high = coordinate_range(program)
    return 8 if high <= (127 if low < 0 else 255) else 3


def value_type(program: Program) -> np.dtype:
    return np.dtype("<i2" if coordinate_range(program)[0] < 0 else "<u2")


def learn(program: Program, means: Means, raw: np.ndarray, index: int) -> Status:
    """What `model_learn` does to `means`, given one row of raw readings."""
    if not 0 <= index < len(program.labels) + program.decision.slots:
        return Status.BAD_INDEX
    if index not in means and len(means) == program.decision.slots:
        return Status.FULL
    old = means.get(index)
    if old and old.count == MAX_COUNT:
        return Status.SATURATED

    [point] = simulator.embed(program.layers, simulator.encode(program.encode, raw[None]))
    values = (2 * point + 1) << fraction_bits(program) - 1
    if old:
        # One division serves all coordinates. Rounding the size of a step favours no direction.
        share, gap = 65536 // (old.count + 1), values - old.values
        values = old.values + np.sign(gap) * (np.abs(gap) * share + 32768 >> 16)
    means[index] = Mean(old.count + 1 if old else 1, tuple(values.tolist()))
    return Status.OK


@lru_cache(maxsize=4)
def embedding_hash(program: Program) -> int:
    """32 bits that change only when readings can give another point."""

    def essence(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: essence(item) for key, item in part.items() if key not in _ARRANGEMENT}
        return [essence(item) for item in part] if isinstance(part, list) else part

    description, arrays = records.flatten((program.encode, program.layers))
    crc = zlib.crc32(json.dumps(essence(description), sort_keys=True).encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].astype("<i8").tobytes(), crc)
    return zlib.crc32(program.window.identity, crc) if program.window else crc
