"""How the kernel for a matrix is shaped, within the flash that the rest of the code leaves it."""

from dataclasses import dataclass

from protoc.backends.avr.routes import route_of
from protoc.backends.portable.layouts import Passes, column_runs
from protoc.program.ops import Blend, Linear, Matrix
from protoc.program.program import Program

# Flash that a dense kernel may spend on its unrolled loops, and how much of that each part of a
# larger library takes for itself. Together they hold a ProtoNN's code to 2,000 bytes.
LOOP_CODE_BYTES = 700
POLL_CODE_BYTES = 210
BLEND_CODE_BYTES, SCALING_CODE_BYTES, FIELD_CODE_BYTES = 450, 100, 45
# Each copy of a loop needs this many weights to save enough cycles for its flash.
WEIGHTS_PER_COPY = 250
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
        lane_words = passes.rows_per_lane * (2 + self.sum_bytes)
        lanes = passes.last_lanes + (passes.lanes if passes.repeats else 0)
        column_bytes = 2 * (lanes * lane_words + 2 + passes.total_bytes)
        worthwhile = self.matrix.values.size // WEIGHTS_PER_COPY
        copies = min(self.loop_code_bytes // column_bytes, worthwhile, self.matrix.columns)
        return min(max(copies, 1), MAX_UNROLL)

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
        + route_of(program.search).code_bytes
        + POLL_CODE_BYTES * (program.n_voters > 1)
        + SCALING_CODE_BYTES * (not program.encode.is_shared)
    )
