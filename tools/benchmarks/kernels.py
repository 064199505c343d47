"""The projection, the trees and the encoding alone, in random programs that are built by hand."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.firmware import run_program
from protoc.program import Program
from protoc.program.ops import (
    BYTE_TOP,
    Encode,
    Falloff,
    Forest,
    Linear,
    Matrix,
    Search,
    Tally,
    Trees,
)
from protoc.program.validate import validate

WIDTH, FEATURES, PROTOTYPES, ROWS = 20, 256, 16, 50
TREES, DEPTH, TREE_FEATURES = 8, 6, 784


def measure_dense() -> list[dict[str, Any]]:
    """Cycles per multiply-accumulate: of the whole call, and of the loops alone.

    The call ends by rescaling each output. That takes as long with half the columns, so the
    difference between the two leaves the loops.
    """
    figures = []
    for bits in (8, 4, 2):
        full, half = (_embed_cycles(bits, columns) for columns in (FEATURES, FEATURES // 2))
        products = WIDTH * FEATURES
        figures.append(
            {"bits": bits, "call": full / products, "loops": (full - half) / (products // 2)}
        )
    return figures


def measure_trees() -> list[dict[str, Any]]:
    """One sum of trees on many features, with more and more of its levels as code."""
    rng, zeros = np.random.default_rng(0), np.zeros(TREE_FEATURES, int)
    nodes, x = (TREES, 2**DEPTH - 1), rng.integers(256, size=(ROWS, TREE_FEATURES))
    features, thresholds = rng.integers(TREE_FEATURES, size=nodes), rng.integers(256, size=nodes)
    leaves = rng.integers(16, size=(TREES, 2**DEPTH, 6))
    plain = _program(Encode(zeros, zeros, zeros.astype(bool)), 8)
    figures = []
    for levels in (0, 2, 4, DEPTH):
        forest = Forest(Trees(features, thresholds, levels), leaves)
        search = Search(plain.search.points[:, : forest.outputs], 8)
        run = run_program(replace(plain, layers=(forest,), search=search), x)
        figures.append({"levels": levels, "cycles": run.cycles["embed"].mean(), "flash": run.flash})
    return figures


def measure_encoding() -> list[dict[str, Any]]:
    """Cycles per feature, for readings spread evenly over each feature's range."""
    rng = np.random.default_rng(0)
    cases = {
        "One scale for all, 10-bit readings": (np.full(FEATURES, -2), np.zeros(FEATURES, int)),
        "A scale each, 4- to 16-bit readings": (
            rng.integers(-8, 5, FEATURES),
            np.full(FEATURES, -128),
        ),
        "A scale each, 17- to 24-bit readings": (
            rng.integers(-16, -8, FEATURES),
            np.full(FEATURES, -128),
        ),
    }
    figures = []
    for case, (exponents, offsets) in cases.items():
        x = np.floor(np.ldexp(rng.uniform(0, BYTE_TOP, (ROWS, FEATURES)) + offsets, -exponents))
        program = _program(Encode(exponents, offsets, np.zeros(FEATURES, bool)), 8)
        floats, integers = (
            run_program(program, x, reading).cycles["encode"].mean() / FEATURES
            for reading in (np.float32, np.int32)
        )
        figures.append({"case": case, "encode": floats, "encode_int": integers})
    return figures


def _embed_cycles(bits: int, columns: int) -> float:
    zeros = np.zeros(columns, int)
    x = np.random.default_rng(0).integers(1, BYTE_TOP + 1, (ROWS, columns))
    program = _program(Encode(zeros, zeros, zeros.astype(bool)), bits)
    return float(run_program(program, x).cycles["embed"].mean())


def _program(encode: Encode, bits: int) -> Program:
    rng = np.random.default_rng(0)
    edge = 1 << bits - 1
    weights = rng.integers(-edge, edge, (WIDTH, len(encode.exponents)))
    # As from the quantizer: outputs spread around the middle, with a multiplier of about 2^14.
    shift = bits + 1
    bias = (256 << shift) - weights.sum(axis=1) * 128
    layer = Linear(Matrix(weights, bits), bias, np.full(WIDTH, 2**14), shift, 0, 127)
    search = Search(rng.integers(32, 96, (PROTOTYPES, WIDTH)), 8)
    vote = Tally(Falloff(np.array([1]), 0), np.arange(1, PROTOTYPES + 1), 1)
    program = Program(encode, (layer,), search, vote, tuple(map(str, range(PROTOTYPES))))
    validate(program)
    return program
