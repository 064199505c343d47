"""How the AVR kernels are shaped for a program. The templates and the cycle model share this."""

import numpy as np

from protoc.backends.avr.trees import sum_registers
from protoc.backends.portable.layouts import is_bytewise
from protoc.program.ops import (
    COORDINATE_TOP,
    UINT16_TOP,
    Blend,
    Direct,
    Encode,
    Falloff,
    Forest,
    Linear,
    Pool,
    Search,
    UnitLength,
)
from protoc.program.program import Program

# Coordinates of the query that each distance kernel keeps in registers.
SEARCH_HEAD = 8
DISTANCES_HEAD = 17
# A full distance has at most this many terms written out. A loop takes any others, four at a time.
WRITTEN_TERMS = 28
# A conditional branch reaches 64 words, which is this many terms.
DIRECT_EXITS = 6


def has_kernel(op: Encode | Linear | Direct | Search | Blend) -> bool:
    """There is assembly for almost every op that works on bytes. The portable C takes any other."""
    if isinstance(op, Direct):
        return not isinstance(op, Forest) or sum_registers(op) is not None
    return is_bytewise(op)


def takes_short_path(op: Encode) -> np.ndarray:
    """The features whose 16-bit readings are encoded without a loop."""
    return (op.offset_bytes == 2) & ~op.logarithmic & (op.exponents >= -8) & (op.exponents < 8)


def shifts_left(op: Linear) -> bool:
    """Whether a sum gets to its place sooner by going left, with its lowest byte then dropped."""
    return op.shift % 8 >= 5 and op.sum_bytes - op.shift // 8 >= 3


def passes_16_bits(op: Linear) -> bool:
    """Whether any input can give a sum that must be clipped once it is shifted."""
    return bool((op.matrix.sum_range[1] + op.bias).max() >> op.shift > UINT16_TOP)


def weighs_in_assembly(op: Blend, search: Search) -> bool:
    """Whether distances are words, and weights and their places in the falloff are bytes."""
    return not search.is_wide and op.falloff.weight_bytes == 1 and len(op.falloff.weights) <= 256


def weighing_multiplies(op: Falloff) -> bool:
    """Whether a product brings the step into a word's high byte sooner than shifts do."""
    return 0 < op.shift < 5


def weighing_cycles(op: Falloff) -> float:
    """What a row with a weight takes."""
    if op.shift >= 8:
        scaling = (op.shift - 8) * (1 + op.interpolated)
    elif weighing_multiplies(op):
        scaling = 7 + op.interpolated
    else:
        scaling = 2 * (8 - op.shift) if op.shift else 2
    return 18.5 + scaling + 9 * op.interpolated


def pool_is_unrolled(op: Pool) -> bool:
    """Whether a line of the window is short, and within the reach of `ldd`."""
    columns = op.patches.size[1]
    return columns <= 4 and (columns - 1) * op.patches.channels < 64


def pool_shift(op: Pool) -> int | None:
    """The shift that divides by the window's area, if there is a short one."""
    return op.area.bit_length() - 1 if op.area in (1, 2, 4, 8, 16) else None


def distances_head(op: Search) -> int:
    """The coordinates that stay in registers. A loop and packed prototypes need the last two."""
    return min(op.width, DISTANCES_HEAD - (2 if distances_rounds(op) else op.bits < 8))


def distances_rounds(op: Search) -> int:
    """The rounds of four terms that end a full distance."""
    return (op.width - DISTANCES_HEAD) // 4 if op.width > WRITTEN_TERMS else 0


def lowest_coordinate(program: Program) -> int:
    last = program.layers[-1]
    assert isinstance(last, Linear | UnitLength | Direct)
    return last.low


def distances_groups(op: Search, low: int) -> list[range]:
    """The terms before those rounds, in groups whose sums fit 16 bits for every row.

    No coordinate of a query is below `low`.
    """
    points = op.points[:, : op.width - 4 * distances_rounds(op)]
    squares = np.maximum(points - low, COORDINATE_TOP - points).clip(max=COORDINATE_TOP) ** 2
    groups, first = [], 0
    while first < points.shape[1]:
        count = int((squares[:, first:].cumsum(axis=1) <= UINT16_TOP).all(axis=0).sum())
        groups.append(range(first, first + count))
        first += count
    return groups


def fetch_cycles(op: Search) -> np.ndarray:
    """What it takes to bring each of a row's coordinates into a register."""
    return np.resize({8: [3], 4: [5, 2], 2: [5, 4, 3, 3]}[op.bits], op.width)


def term_cycles(op: Search) -> float:
    """The mean cycles of a term whose coordinate of the query is in a register."""
    return 6 + float(fetch_cycles(op).mean())
