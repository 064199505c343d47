"""The specification of every op. Each back end gives these integers, for every input.

Rounding is to the nearest integer, with halves going up. Narrowing saturates. Ties go to the
lowest row, then the lowest class.
"""

from dataclasses import dataclass

import numpy as np

from protoc.data.batches import BATCH_ROWS, in_batches
from protoc.model.scaling import LOG_KNEE, LOG_LEVELS_PER_OCTAVE, LOG_LIMIT
from protoc.program.ops import UINT16_TOP, Blend, Encode, Falloff, Linear, Search, Tally
from protoc.program.program import Program

NO_VOTER = -1


@dataclass(frozen=True, eq=False)
class Trace:
    """What each stage gives for each row. Voters are nearest first, padded with NO_VOTER."""

    inputs: np.ndarray
    points: np.ndarray
    voter_rows: np.ndarray
    voter_distances: np.ndarray
    scores: np.ndarray
    classes: np.ndarray


def predict(program: Program, raw: np.ndarray) -> np.ndarray:
    """The class index for each row of raw readings."""
    return in_batches(lambda batch: _run(program, batch).classes, raw)


def trace(program: Program, raw: np.ndarray) -> Trace:
    """Every stage's result for each row of raw readings."""
    starts = range(0, max(len(raw), 1), BATCH_ROWS)
    parts = [vars(_run(program, raw[start : start + BATCH_ROWS])) for start in starts]
    return Trace(**{stage: np.concatenate([part[stage] for part in parts]) for stage in parts[0]})


def encode(op: Encode, raw: np.ndarray) -> np.ndarray:
    """Levels from floats. NaN counts as the lowest possible reading."""
    with np.errstate(invalid="ignore", over="ignore"):
        readings = np.asarray(raw, np.float32).astype(np.float64)
    return _levels(op, np.where(np.isnan(readings), -np.inf, readings))


def encode_int(op: Encode, raw: np.ndarray) -> np.ndarray:
    """Levels from 32-bit integers."""
    return _levels(op, np.asarray(raw, np.int32).astype(np.float64))


def embed(layers: tuple[Linear, ...], inputs: np.ndarray) -> np.ndarray:
    for layer in layers:
        sums = _dot(inputs, layer.matrix.values) + layer.bias
        coarse = np.clip(sums >> layer.shift, 0, UINT16_TOP)
        # Both shifts round down; the bias holds the half that makes the result the nearest.
        inputs = np.minimum(layer.low + (coarse * layer.multipliers >> 16), layer.high)
    return inputs


def distances(op: Search, points: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1, keepdims=True) + (op.points**2).sum(axis=1)
    return np.minimum(squares - 2 * _dot(points, op.points), op.farthest)


def nearest(distance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and distances of the `count` nearest prototypes."""
    n_rows = distance.shape[1]
    count = min(count, n_rows)
    ranks = distance * n_rows + np.arange(n_rows)
    best = np.sort(np.partition(ranks, count - 1, axis=1)[:, :count], axis=1)
    return best % n_rows, best // n_rows


def weigh(op: Falloff, distance: np.ndarray) -> np.ndarray:
    excess = distance - distance.min(axis=1, keepdims=True)
    steps = (excess + op.half_step) >> op.shift
    return np.append(op.weights, 0)[np.minimum(steps, len(op.weights))]


def voters(op: Tally, search: Search, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest rows, less those beyond the falloff's reach or too far to be measured."""
    rows, near = nearest(distance, op.neighbors)
    counts = (near - near[:, :1] <= op.falloff.reach) & (near < search.farthest)
    return np.where(counts, rows, NO_VOTER), np.where(counts, near, NO_VOTER)


def tally(op: Tally, rows: np.ndarray, near: np.ndarray) -> np.ndarray:
    present = rows != NO_VOTER
    weights = weigh(op.falloff, np.where(present, near, near[:, :1])) * present
    classes = np.searchsorted(op.class_ends, rows, side="right")
    scores = np.zeros((len(rows), op.n_classes), np.int64)
    np.add.at(scores, (np.arange(len(rows))[:, None], classes), weights)
    return scores


def blend(op: Blend, distance: np.ndarray) -> np.ndarray:
    return _dot(weigh(op.falloff, distance), op.matrix.values)


def _run(program: Program, raw: np.ndarray) -> Trace:
    inputs = encode(program.encode, raw)
    points = embed(program.layers, inputs)
    distance = distances(program.search, points)
    if isinstance(program.vote, Tally):
        rows, near = voters(program.vote, program.search, distance)
        scores = tally(program.vote, rows, near)
    else:
        rows, near = nearest(distance, program.n_voters)
        scores = blend(program.vote, distance)
    return Trace(inputs, points, rows, near, scores, scores.argmax(axis=1))


def _levels(op: Encode, readings: np.ndarray) -> np.ndarray:
    scaled = np.floor(readings * 2.0**op.exponents + 0.5) - op.offsets
    levels = np.clip(scaled, 0, np.where(op.logarithmic, LOG_LIMIT, op.top)).astype(np.int64)
    heavy = levels[:, op.logarithmic]
    _, octaves = np.frexp(heavy // LOG_KNEE)
    levels[:, op.logarithmic] = (heavy >> octaves) + LOG_LEVELS_PER_OCTAVE * octaves
    return levels


def _dot(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Exact, since every sum is far below 2^53, and much faster than NumPy's integer product."""
    return (inputs.astype(np.float64) @ weights.T.astype(np.float64)).astype(np.int64)
