"""Proves that a program is one for which every back end equals the simulator."""

import numpy as np

from protoc.model.scaling import MAX_EXPONENT, MAX_OFFSET
from protoc.program.layouts import possible_layouts
from protoc.program.ops import (
    BYTE_TOP,
    COORDINATE_TOP,
    UINT16_TOP,
    WIDE_TOP,
    Blend,
    Encode,
    Linear,
    Matrix,
    Search,
    Tally,
    Tree,
)
from protoc.program.program import Program

MAX_FEATURES = 10_000
MAX_CLASSES = 4_000
MAX_PROTOTYPES = 65_000
MAX_WIDTH = 252
# A wide encoding has four more bits below the point.
WIDE_BITS = 4


class InvalidProgram(ValueError):
    pass


def validate(program: Program) -> None:
    _require(1 <= program.n_features <= MAX_FEATURES, "number of features")
    _require(1 <= len(program.labels) == program.vote.n_classes <= MAX_CLASSES, "number of classes")
    names = program.feature_names
    _require(names is None or len(names) == program.n_features, "number of feature names")
    _require(all(isinstance(text, str) for text in (*program.labels, *(names or ()))), "names")
    _encode(program.encode)

    _require(len(program.layers) > 0, "number of layers")
    size, low, high = program.n_features, 0, program.encode.top
    for layer in program.layers:
        _require(low == 0 and high == layer.matrix.input_top, "input range of a layer")
        _linear(layer, size)
        size, low, high = layer.matrix.rows, layer.low, layer.high

    _search(program.search, size, low, high)
    _vote(program.vote, program.search)


def _encode(op: Encode) -> None:
    shape = op.exponents.shape[:1]
    _require(op.top in (BYTE_TOP, WIDE_TOP), "input range")
    _within(op.exponents, shape, -MAX_EXPONENT, MAX_EXPONENT + WIDE_BITS, "exponents")
    _within(op.offsets, shape, -MAX_OFFSET << WIDE_BITS, MAX_OFFSET << WIDE_BITS, "offsets")
    _require(op.logarithmic.shape == shape and op.logarithmic.dtype == bool, "logarithmic flags")


def _matrix(matrix: Matrix, columns: int, sum_bytes: int) -> None:
    _require(matrix.bits in (2, 4, 8, 16), "weight width")
    edge = 1 << matrix.bits - 1
    _within(matrix.values, (matrix.rows, columns), -edge, edge - 1, "weights")
    _require(sum_bytes <= 4, "range of the sums")
    _require(matrix.layout in possible_layouts(matrix, sum_bytes), "weight layout")


def _linear(op: Linear, columns: int) -> None:
    _matrix(op.matrix, columns, op.sum_bytes)
    _within(op.bias, (op.matrix.rows,), -(2**31), 2**31 - 1, "biases")
    _within(op.multipliers, (op.matrix.rows,), 0, UINT16_TOP, "multipliers")
    _require(0 <= op.shift < 24, "shift")
    _require(-128 <= op.low < op.high <= WIDE_TOP, "output range")


def _search(op: Search, width: int, low: int, high: int) -> None:
    _require(op.bits in (2, 4, 8, 16) and (op.bits == 8 or not op.sparse), "prototype format")
    _require(1 <= op.rows <= MAX_PROTOTYPES and width <= MAX_WIDTH, "number of prototypes")
    top = WIDE_TOP if op.is_wide else COORDINATE_TOP
    _within(op.points, (op.rows, width), 0, top, "prototypes")
    _require(not (op.points % (1 << max(7 - op.bits, 0))).any(), "prototype grid")
    _require(op.is_wide == (high - low > BYTE_TOP), "coordinate width")
    _require(max(high, op.points.max() - low) <= top, "range of the differences")
    _require(0 <= op.guesses <= (0 if op.tree else min(op.rows, BYTE_TOP)), "number of guesses")
    if op.tree:
        _tree(op.tree, op)


def _tree(tree: Tree, search: Search) -> None:
    count = len(tree.sizes)
    _require(search.has_kernel and 1 <= count <= Tree.MAX_BALLS, "number of balls")
    _within(tree.sizes, (count,), 1, count, "ball sizes")
    _within(tree.radii, (count,), 0, Tree.UNTESTED, "ball radii")
    edges = np.append(tree.first_rows, search.rows)
    _require(edges[0] == 0, "first ball")
    _within(np.diff(edges), (count,), 1, Tree.MAX_OWN_ROWS, "rows of a ball")
    ends = np.arange(count) + tree.sizes
    roots = tree.roots
    for ball, (end, radius) in enumerate(zip(ends, tree.radii, strict=True)):
        _require(end <= count and (ends[ball:end] <= end).all(), "nesting of the balls")
        rows = search.points[edges[ball] : edges[end]]
        covers = ((rows - rows[0]) ** 2).sum(axis=1).max() <= radius**2
        _require(ball in roots if radius == Tree.UNTESTED else covers, "radius of a ball")


def _vote(op: Tally | Blend, search: Search) -> None:
    falloff = op.falloff
    top = BYTE_TOP if isinstance(op, Tally) else op.matrix.input_top
    _require(
        1 <= len(falloff.weights) <= 4096 and 0 <= falloff.shift < 8 * search.distance_bytes,
        "size of the falloff",
    )
    _within(falloff.weights, (len(falloff.weights),), 1, top, "falloff")
    _require(falloff.reach + falloff.half_step <= search.farthest, "reach of the falloff")
    if isinstance(op, Tally):
        _require(1 <= op.neighbors <= min(BYTE_TOP, search.rows), "number of neighbours")
        _within(np.diff(op.class_ends, prepend=0), (op.n_classes,), 0, search.rows, "class ends")
        _require(op.class_ends[-1] == search.rows, "class ends")
    else:
        _require(top == 2 ** (8 if falloff.weight_bytes == 1 else 12) - 1, "range of the weights")
        _require(search.tree is None, "tree")
        _matrix(op.matrix, search.rows, op.sum_bytes)


def _within(array: np.ndarray, shape: tuple[int, ...], low: int, high: int, what: str) -> None:
    _require(
        array.dtype == np.int64 and array.shape == shape and array.size > 0, f"shape of {what}"
    )
    _require(low <= array.min() and array.max() <= high, f"range of the {what}")


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise InvalidProgram(f"invalid {what}")
