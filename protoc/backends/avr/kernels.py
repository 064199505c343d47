"""How the AVR kernels are shaped for a program. The emitter and the cycle model share this."""

from dataclasses import dataclass

import numpy as np

from protoc.backends.portable.layouts import Passes, column_runs
from protoc.program.ops import Blend, Encode, Linear, Matrix, Pool, Search
from protoc.program.program import Program

# Coordinates of the query that each distance kernel keeps in registers.
SEARCH_HEAD = 8
DISTANCES_HEAD = 12
# A conditional branch reaches 64 words, which is this many terms.
DIRECT_EXITS = 6
# Flash that a dense kernel may spend on its unrolled loops, and how much of that each part of a
# larger library takes for itself. Together they hold a ProtoNN's code to 2,000 bytes.
LOOP_CODE_BYTES = 700
TREE_CODE_BYTES, GUESS_CODE_BYTES, POLL_CODE_BYTES = 260, 150, 210
BLEND_CODE_BYTES, SCALING_CODE_BYTES, FIELD_CODE_BYTES = 450, 100, 45
# Below this many weights, unrolling saves too few cycles to be worth its flash.
UNROLL_FROM_WEIGHTS = 2000
MAX_UNROLL = 8


@dataclass(frozen=True)
class MatrixPlan:
    matrix: Matrix
    sum_bytes: int
    passes: Passes
    loop_code_bytes: int

    @classmethod
    def of(cls, op: Linear | Blend, program: Program) -> "MatrixPlan":
        spare = LOOP_CODE_BYTES - optional_code_bytes(program)
        passes = Passes.of(op.matrix, op.sum_bytes)
        spare -= FIELD_CODE_BYTES * (passes.rows_per_lane - 1)
        return cls(op.matrix, op.sum_bytes, passes, spare)

    @property
    def unroll(self) -> int:
        """Columns in each round of the dense loop."""
        passes = self.passes
        if self.matrix.values.size < UNROLL_FROM_WEIGHTS:
            return 1
        lane_words = passes.rows_per_lane * (2 + self.sum_bytes)
        lanes = passes.last_lanes + (passes.lanes if passes.repeats else 0)
        column_bytes = 2 * (lanes * lane_words + 2 + passes.total_bytes)
        return min(max(self.loop_code_bytes // column_bytes, 1), MAX_UNROLL, self.matrix.columns)

    @property
    def columns_read(self) -> int:
        """How far one pass moves along the inputs."""
        if self.matrix.layout == "dense":
            return self.matrix.columns
        return sum(map(sum, column_runs(self.matrix)))


def optional_code_bytes(program: Program) -> int:
    """The code of those parts of the encoding, the search and the vote that not all models have."""
    return (
        BLEND_CODE_BYTES * isinstance(program.vote, Blend)
        + TREE_CODE_BYTES * bool(program.search.tree)
        + GUESS_CODE_BYTES * bool(program.search.guesses)
        + POLL_CODE_BYTES * (program.n_voters > 1)
        + SCALING_CODE_BYTES * (not program.encode.is_shared)
    )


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
