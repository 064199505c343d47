"""How the AVR kernels are shaped for a program. The templates and the cycle model share this."""

import numpy as np

from protoc.backends.avr.trees import sum_registers
from protoc.backends.portable.layouts import is_bytewise
from protoc.program.ops import Blend, Direct, Encode, Forest, Linear, Pool, Search

# Coordinates of the query that each distance kernel keeps in registers.
SEARCH_HEAD = 8
DISTANCES_HEAD = 12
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


def pool_is_unrolled(op: Pool) -> bool:
    """Whether a line of the window is short, and within the reach of `ldd`."""
    columns = op.patches.size[1]
    return columns <= 4 and (columns - 1) * op.patches.channels < 64


def pool_shift(op: Pool) -> int | None:
    """The shift that divides by the window's area, if there is a short one."""
    return op.area.bit_length() - 1 if op.area in (1, 2, 4, 8, 16) else None


def distances_tail(op: Search) -> tuple[int, int]:
    """Past the head of a full distance: rounds of four terms, and the terms unrolled after them."""
    tail = max(op.width - DISTANCES_HEAD, 0)
    return (0, tail) if tail < 12 else divmod(tail, 4)


def fetch_cycles(op: Search) -> np.ndarray:
    """What it takes to bring each of a row's coordinates into a register."""
    return np.resize({8: [3], 4: [5, 2], 2: [5, 4, 3, 3]}[op.bits], op.width)


def term_cycles(op: Search) -> float:
    """The mean cycles of a term whose coordinate of the query is in a register."""
    return 6 + float(fetch_cycles(op).mean())
