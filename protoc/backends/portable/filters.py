"""The table of a filter bank, which tells one shared kernel all that it needs about a layer.

firmware_templates/library/c/filter.c.j2 describes the bytes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from protoc.backends.portable.layouts import Passes, column_runs, in_runs, pack_fields, pack_records
from protoc.backends.portable.schedule import Stage
from protoc.program.ops import NETWORK_SUM_BYTES, Linear, Matrix


@dataclass(frozen=True, order=True)
class Sweep:
    """One pass over a patch, with `lanes` bytes of weights for each input and `fields` in each.

    A patch's first pass also adds up the inputs.
    """

    is_first: bool
    fields: int
    lanes: int

    @property
    def code(self) -> int:
        return self.is_first << 7 | self.fields << 4 | self.lanes


def sweeps(matrix: Matrix) -> list[Sweep]:
    """The passes of a dense kernel, with the one that adds up the inputs first."""
    passes = Passes.of(matrix, NETWORK_SUM_BYTES, total_bytes=NETWORK_SUM_BYTES)
    first = Sweep(True, passes.rows_per_lane, passes.last_lanes)
    return [first, *[Sweep(False, passes.rows_per_lane, passes.lanes)] * passes.repeats]


@dataclass(frozen=True, eq=False)
class Bank:
    """`op` on each of a stage's patches. A head's bank is some columns of `op`, not rescaled."""

    op: Linear
    stage: Stage
    columns: slice | None = None

    @cached_property
    def spread(self) -> Matrix:
        """The weights, with columns of zeros for the inputs between one patch row and the next."""
        weights = self.op.matrix.values[:, self.columns or slice(None)]
        rows = weights.reshape(self.op.outputs, self.stage.reads, -1)
        gap = max(self.stage.pitch - rows.shape[2], 0)
        values = np.pad(rows, ((0, 0), (0, 0), (0, gap))).reshape(len(rows), -1)
        return replace(self.op.matrix, values=values)

    def pack(self) -> list[bytes]:
        """A piece for each pass, and one for the way from patch to patch."""
        op, stage, bits = self.op, self.stage, self.op.matrix.bits
        lanes = pack_fields(self.spread.values.T + (1 << bits - 1), bits)
        runs = column_runs(self.spread)
        records = pack_records((op.bias, NETWORK_SUM_BYTES), (op.multipliers, 2))
        pieces, lane = [], 0
        for sweep in sweeps(op.matrix):
            own = records[lane * sweep.fields : (lane + sweep.lanes) * sweep.fields]
            ending = bytes([len(own), 0])
            if not self.columns:
                ending = bytes([len(own), 256 >> op.shift, op.high]) + b"".join(own)
            weights = in_runs(lanes[:, lane : lane + sweep.lanes], runs)
            pieces.append(bytes([sweep.code]) + weights + ending)
            lane += sweep.lanes
        down = stage.stride * stage.pitch - (stage.across - 1) * stage.step
        moves = np.array([stage.step, down]).astype("<u2").tobytes()
        return [*pieces, bytes([0, stage.across]) + moves]
