"""Seeded random programs with gains, a sum of trees, or a router."""

from dataclasses import replace

import numpy as np
from random_programs import hard_rows, ordinary_rows, random_program

from protoc.backends import backend_for
from protoc.program import answers, simulator
from protoc.program.decision import UNIT_SCALE, Decision, Learning, Thresholds
from protoc.program.ops import Falloff, Forest, Gains, Router, Search, Tally, Trees

EMBEDDINGS = ("gains", "forest", "forest", "linear", "forest")


def random_tree_program(seed):
    """Every seventh has a plain scan. Every third can answer "unknown", and half of those learn."""
    rng = np.random.default_rng([17, seed])
    pick = lambda *options: options[rng.integers(len(options))]  # noqa: E731
    n_features, width = pick(1, 7, 16, 64, 65, 256, 300), pick(1, 2, 5, 6, 8, 10, 16, 19, 24)
    bases = (random_program(99 * seed + n, n_features, width, 5, False) for n in range(99))
    base = next(one for one in bases if one.encode.top == 255 and one.search.bits == 8)
    levels = simulator.encode(base.encode, ordinary_rows(base.encode, 64, rng))

    layer, kind = base.layers[0], EMBEDDINGS[seed % len(EMBEDDINGS)]
    if kind == "gains":
        layer = Gains(rng.integers(n_features, size=width), rng.integers(129, size=width))
    if kind == "forest":
        count, depth = pick((1, 8), (3, 7), (8, 4), (9, 1), (17, 3), (18, 2), (40, 3), (255, 1))
        leaves = rng.integers(16, size=(count, 2**depth, width))
        leaves[:, -1] = 15  # The highest inputs give the greatest sums that there can be.
        layer = Forest(_trees(rng, levels, count, depth), leaves)
    queries = simulator.embed((layer,), levels)

    rows, n_classes = pick(1, 5, 30, 256, 257), pick(1, 3, 26)
    points = queries[rng.integers(len(queries), size=rows)]
    points = points + rng.integers(-8, 9, points.shape) * rng.integers(2, size=(rows, 1))
    search = Search(points.clip(0, 127), 8)
    if seed % 7 != 6 or kind == "linear":
        depth, tried = pick((1, 40), (3, 1), (4, 9), (5, 4), (6, 3), (8, 2))
        lists = rng.random((2**depth, rows)).argsort(axis=1)[:, :tried]
        search = replace(search, router=Router(_trees(rng, queries, 1, depth), np.sort(lists)))
    ends = np.append(np.sort(rng.integers(rows + 1, size=n_classes - 1)), rows)
    vote, labels = Tally(Falloff(np.array([255]), 0), ends, 1), tuple(map(str, range(n_classes)))
    program = replace(base, layers=(layer,), search=search, vote=vote, labels=labels)
    program = _deciding(program, seed) if seed % 3 == 2 else program
    backend_for(None).validate(program)
    return program


def far_from_everything(program):
    """The program with its prototypes in the corners, where many distances saturate."""
    corners = 127 * np.random.default_rng(0).integers(2, size=program.search.points.shape)
    return replace(program, search=replace(program.search, points=corners))


def _trees(rng, values, count, depth):
    features = rng.integers(values.shape[1], size=(count, 2**depth - 1))
    thresholds = values[rng.integers(len(values), size=features.shape), features]
    return Trees(features, thresholds, int(rng.integers(min(depth, 7) + 1)))


def _deciding(program, seed):
    distances = answers.classify(program, hard_rows(program, seed)).distances
    unknown = Thresholds(int(np.quantile(distances, 0.8)), 200)
    learning = Learning(3, UNIT_SCALE, 32, 1024) if seed % 2 else None
    return replace(program, decision=Decision(unknown=unknown, learning=learning))
