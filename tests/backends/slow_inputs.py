"""Inputs that keep a program busy for as long as can be found, and programs arranged to suffer."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from random_programs import hard_rows

from protoc.backends.avr.cycles import predict_cycles
from protoc.program import simulator

KEPT, CHILDREN, ROUNDS = 4, 48, 12


def slow_rows(program, seed, rounds=ROUNDS):
    """Raw rows: the slowest that a climb over the levels finds, and then some extreme ones.

    The cycle model guides the climb. It averages over short branches, which the extremes take.
    """
    rng, top = np.random.default_rng(seed), program.encode.top
    shape = (CHILDREN, program.n_features)
    extremes = np.vstack(
        [np.full((3, shape[1]), [[0], [1], [top]]), rng.choice([1, top], shape)[:3]]
    )
    ordinary = simulator.encode(program.encode, hard_rows(program, seed))
    best = _slowest(program, np.vstack([extremes, ordinary, rng.integers(1, top + 1, shape)]))
    for _ in range(rounds):
        # Each child changes its own share of the levels, by steps of its own size.
        is_changed = rng.random(shape) < shape[1] ** -rng.random((CHILDREN, 1))
        steps = rng.normal(size=shape) * top ** rng.random((CHILDREN, 1))
        children = best[rng.integers(len(best), size=CHILDREN)] + is_changed * steps.round()
        best = _slowest(program, np.vstack([best, children.clip(0, top)]))
    return _readings(program.encode, np.vstack([best, extremes]))


def ordered_against(program, row):
    """The program with each prototype nearer to `row` than the last, so that all are listed.

    A tree fixes the order of its rows, and class metrics keep each row in its class.
    """
    search = program.search
    if search.tree:
        return program
    [distances] = simulator.distances(search, simulator.trace(program, row[None]).points)
    edges = [0, *(search.metrics.ends if search.metrics else [search.rows])]
    order = [first + np.argsort(-distances[first:end]) for first, end in pairwise(edges)]
    return replace(program, search=replace(search, points=search.points[np.concatenate(order)]))


def _slowest(program, levels):
    levels = np.unique(levels, axis=0)
    cycles = predict_cycles(program, _readings(program.encode, levels))
    return levels[np.argsort(-cycles)[:KEPT]]


def _readings(encode, levels):
    """Raw rows with about these levels. Ramps and logarithms bend them, which does no harm."""
    spread = np.where(encode.logarithmic & (levels > 1), 2 ** (16 * levels / encode.top), levels)
    return ((spread + encode.offsets) / 2.0**encode.exponents).astype(np.float32)
