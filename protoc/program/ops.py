"""The integer ops. `simulator` defines what each computes, and `validate` what each may hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from protoc.model.patches import Patches
from protoc.model.scaling import Scaling

# Ordinary values fit a byte, which the AVR multiplies in one instruction. Wide ones have 12 bits.
BYTE_TOP = 255
WIDE_TOP = 4095
# Seven bits, so that the difference of two coordinates fits a signed byte.
COORDINATE_TOP = 127
UINT16_TOP = 65535

Layout = Literal["dense", "runs", "sparse_rows", "sparse_columns"]


@dataclass(frozen=True, eq=False)
class Encode:
    """`level = round(reading · 2^exponent) − offset`, clipped to `0..top` or compressed."""

    exponents: np.ndarray
    offsets: np.ndarray
    logarithmic: np.ndarray
    top: int = BYTE_TOP

    @property
    def is_shared(self) -> bool:
        return Scaling(self.exponents, self.offsets, self.logarithmic).is_shared

    @property
    def is_identity(self) -> bool:
        """Whether a reading that is a byte already is its own level."""
        return not (self.exponents.any() or self.offsets.any() or self.logarithmic.any())

    @property
    def offset_bytes(self) -> int:
        return 2 if np.abs(self.offsets).max() < 2**15 else 4

    @property
    def has_kernel(self) -> bool:
        return self.top == BYTE_TOP


@dataclass(frozen=True, eq=False)
class Matrix:
    """Signed weights of `bits` bits, to be multiplied by inputs in `0..input_top`.

    The layout changes the bytes and the cycles, never the sums.
    """

    values: np.ndarray
    bits: int
    layout: Layout = "dense"
    input_top: int = BYTE_TOP

    @property
    def rows(self) -> int:
        return self.values.shape[0]

    @property
    def columns(self) -> int:
        return self.values.shape[1]

    @cached_property
    def sum_range(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest sum that any input can give, for each row."""
        negative, positive = np.minimum(self.values, 0), np.maximum(self.values, 0)
        return negative.sum(axis=1) * self.input_top, positive.sum(axis=1) * self.input_top

    def sum_bytes(self, bias: np.ndarray | int = 0) -> int:
        """The narrowest accumulator that holds every sum, before and after `bias` is added."""
        low, high = self.sum_range
        # Kernels multiply a packed weight where it lies in its byte, which scales the sum up.
        headroom = max(8 - self.bits, 0)
        bits = max(signed_bits(low, high) + headroom, signed_bits(low + bias, high + bias))
        return max(3, -(-bits // 8))


@dataclass(frozen=True, eq=False)
class Linear:
    """Weighted sums, rescaled row by row to outputs in `low..high`."""

    matrix: Matrix
    bias: np.ndarray
    multipliers: np.ndarray
    shift: int
    low: int
    high: int

    @property
    def outputs(self) -> int:
        return self.matrix.rows

    @property
    def sum_bytes(self) -> int:
        return self.matrix.sum_bytes(self.bias)

    @property
    def output_bytes(self) -> int:
        return 1 if self.high - self.low <= BYTE_TOP else 2

    @property
    def has_kernel(self) -> bool:
        return _has_kernel(self.matrix) and self.output_bytes == 1


@dataclass(frozen=True, eq=False)
class Conv:
    """The same `filters` on every patch, each giving a channel. The padding holds `fill`."""

    patches: Patches
    filters: Linear
    fill: int = 0

    @property
    def outputs(self) -> int:
        return self.patches.count * self.filters.outputs


@dataclass(frozen=True, eq=False)
class Pool:
    """Each channel's greatest value in each patch, or its `mean`."""

    patches: Patches
    mean: bool = False

    @property
    def outputs(self) -> int:
        return self.patches.count * self.patches.channels

    @property
    def area(self) -> int:
        return self.patches.size[0] * self.patches.size[1]


@dataclass(frozen=True, eq=False)
class UnitLength:
    """Scales a vector to the length `radius`, adds `origin`, and clips to `low..high`.

    The radius and the origin have `shift` bits below the point.
    """

    outputs: int
    radius: int
    origin: int
    shift: int
    low: int
    high: int

    # With inputs within this of zero, the squared length is below 2^30.
    INPUT_TOP = 2047
    # With 16 bits below the point this is under 2^29, so that the gain fits a signed word.
    MAX_RADIUS = 8191


Layer = Linear | Conv | Pool | UnitLength


@dataclass(frozen=True, eq=False)
class Metrics:
    """A space for each class: `maps[c]` takes a point to where the rows before `ends[c]` lie."""

    maps: tuple[Linear, ...]
    ends: np.ndarray

    @property
    def spans(self) -> list[tuple[Linear, slice]]:
        """The map and the rows of each class that has any."""
        ends = self.ends.tolist()
        spans = zip(self.maps, [0, *ends[:-1]], ends, strict=True)
        return [(op, slice(first, end)) for op, first, end in spans if first < end]


@dataclass(frozen=True, eq=False)
class Tree:
    """A forest of balls over the prototypes, listed depth first.

    Ball i owns the rows from `first_rows[i]` up to the next ball's. The first is its centre.
    `sizes[i]` counts the ball and its descendants, whose rows all lie within `radii[i]` of it.
    """

    first_rows: np.ndarray
    radii: np.ndarray
    sizes: np.ndarray

    # The radius of a root that is too seldom ruled out to be worth the test.
    UNTESTED = 255
    MAX_BALLS = 255
    MAX_OWN_ROWS = 255

    @property
    def roots(self) -> list[int]:
        roots = [0]
        while (following := roots[-1] + int(self.sizes[roots[-1]])) < len(self.sizes):
            roots.append(following)
        return roots


@dataclass(frozen=True, eq=False)
class Search:
    """Squared distances to the prototypes, whose coordinates are stored in `bits` bits.

    At 8 bits or fewer, coordinates lie in `0..127`, and the missing low bits are zero. A `sparse`
    table leaves out the coordinates that equal ORIGIN.

    Two fields change the cycles and no result: a `tree`, or else a number of evenly spaced rows to
    try as `guesses`, so that the scan starts near the best of them with a bound already tight.

    A step of one in a coordinate is `unit` in the float model, so a distance times `unit²` is the
    float model's squared distance. `row_numbers` say where each row was in the user's data.
    """

    points: np.ndarray
    bits: int
    sparse: bool = False
    tree: Tree | None = None
    guesses: int = 0
    metrics: Metrics | None = None
    row_numbers: np.ndarray | None = None
    unit: float = 1.0

    ORIGIN = 64

    def __post_init__(self) -> None:
        # Its last digits depend on the processor, and would reach the program's hash.
        object.__setattr__(self, "unit", float(f"{self.unit:.6g}"))

    @property
    def rows(self) -> int:
        return self.points.shape[0]

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @property
    def is_wide(self) -> bool:
        return self.bits == 16

    @property
    def row_bytes(self) -> int:
        return -(-self.width * self.bits // 8)

    @property
    def guess_spacing(self) -> int:
        return min(self.rows // max(self.guesses, 1), 255)

    @property
    def guess_offset(self) -> int:
        """Each guess stands for the rows around it, and more of those before it."""
        return self.guess_spacing * 2 // 3

    @property
    def distance_bytes(self) -> int:
        return 4 if self.is_wide else 2

    @property
    def farthest(self) -> int:
        """Where distances saturate."""
        return 256**self.distance_bytes - 1

    @property
    def has_kernel(self) -> bool:
        return not self.is_wide and not self.sparse


@dataclass(frozen=True, eq=False)
class Falloff:
    """A prototype's weight, looked up by how much farther it is than the nearest one."""

    weights: np.ndarray
    shift: int

    @property
    def half_step(self) -> int:
        return (1 << self.shift) >> 1

    @property
    def reach(self) -> int:
        """The greatest excess distance that still has a weight."""
        return (len(self.weights) << self.shift) - self.half_step - 1

    @property
    def weight_bytes(self) -> int:
        return 1 if self.weights.max() <= BYTE_TOP else 2


@dataclass(frozen=True, eq=False)
class Tally:
    """The nearest `neighbors` rows add their weights to their own classes.

    Rows are grouped by class, and class c's end before row `class_ends[c]`. In an `inverse` vote
    the falloff gives only the reach, and a weight is 255 times the nearest row's plain distance
    over this one's.
    """

    falloff: Falloff
    class_ends: np.ndarray
    neighbors: int
    inverse: bool = False

    @property
    def n_classes(self) -> int:
        return len(self.class_ends)

    @property
    def end_bytes(self) -> int:
        return 1 if self.class_ends[-1] <= BYTE_TOP else 2


@dataclass(frozen=True, eq=False)
class Blend:
    """Every row adds its weight times its column of `matrix` to the scores."""

    falloff: Falloff
    matrix: Matrix

    @property
    def n_classes(self) -> int:
        return self.matrix.rows

    @property
    def sum_bytes(self) -> int:
        return self.matrix.sum_bytes()

    @property
    def has_kernel(self) -> bool:
        return _has_kernel(self.matrix)


# What a stored program may be built from.
KINDS = (
    *(Encode, Matrix, Linear, Patches, Conv, Pool, UnitLength),
    *(Metrics, Tree, Search, Falloff, Tally, Blend),
)


def signed_bits(low: np.ndarray, high: np.ndarray) -> int:
    """The bits of a two's-complement integer that holds everything from `low` to `high`."""
    return max(-int(low.min()) - 1, int(high.max()), 0).bit_length() + 1


def _has_kernel(matrix: Matrix) -> bool:
    """Whether the AVR has assembly for this matrix. The portable C takes any other."""
    return matrix.bits <= 8 and matrix.input_top <= BYTE_TOP and matrix.rows <= 252
