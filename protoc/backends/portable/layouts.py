"""The four ways to lay a matrix out in flash. The generated tables describe their bytes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoc.program import Program
from protoc.program.ops import BYTE_TOP, Blend, Encode, Layout, Linear, Matrix, Search

# Rows are grouped so that their sums fit this many byte registers, which is what is left of 32
# once a dense kernel has its pointers and operands.
SUM_REGISTERS = 21
MAX_RUN = 255
# A mask is one byte, and a load reaches this far beyond its pointer.
MASK_ROWS, MAX_DISPLACEMENT = 8, 63
# The share of columns that may be padded. Each takes two bytes, and as long as ten tests would.
MOST_PADDING = 1 / 32


@dataclass(frozen=True)
class Passes:
    """How a dense kernel splits the rows into groups whose sums all fit in registers.

    A lane is the byte that holds one column's weights for `rows_per_lane` rows. After `repeats`
    passes of `lanes` lanes comes one of `last_lanes`, which also adds up the inputs.
    """

    rows_per_lane: int
    lanes: int
    repeats: int
    last_lanes: int
    total_bytes: int

    @classmethod
    def of(cls, matrix: Matrix, sum_bytes: int, total_bytes: int | None = None) -> "Passes":
        rows_per_lane = max(8 // matrix.bits, 1)
        total_bytes = total_bytes or (2 if matrix.columns * BYTE_TOP < 2**16 else 3)
        lane_registers = rows_per_lane * sum_bytes
        lanes = SUM_REGISTERS // lane_registers
        repeats, last_lanes = divmod(-(-matrix.rows // rows_per_lane), lanes)
        if last_lanes == 0 and lanes * lane_registers + total_bytes <= SUM_REGISTERS:
            repeats, last_lanes = repeats - 1, lanes
        return cls(rows_per_lane, lanes, repeats, last_lanes, total_bytes)

    @property
    def all_lanes(self) -> list[int]:
        return [self.lanes] * self.repeats + [self.last_lanes]

    @property
    def padded_rows(self) -> int:
        return sum(self.all_lanes) * self.rows_per_lane


@dataclass(frozen=True)
class Columns:
    """How `sparse_columns` finds the sum for a weight.

    Each column has a mask with a bit for each `masked` row, and then lists its other weights by
    the places of their sums. If `padded`, an empty list gets a weight of zero, so that the kernel
    need not test for one. A sum's three bytes lie `spacing` apart.
    """

    rows: int
    masked: list[int]
    padded: bool

    @classmethod
    def of(cls, matrix: Matrix) -> "Columns":
        # A bit is quicker than a place for a row that is over a quarter full. The masks must
        # also save as many bytes as they take.
        counts = np.count_nonzero(matrix.values, axis=1)
        fullest = np.argsort(-counts, kind="stable")[:MASK_ROWS]
        masked = np.sort(fullest[4 * counts[fullest] > matrix.columns]).tolist()
        masked = masked if counts[masked].sum() > matrix.columns else []
        is_empty = ~np.delete(matrix.values, masked, axis=0).any(axis=0)
        return cls(matrix.rows, masked, bool(is_empty.mean() < MOST_PADDING))

    @property
    def stride(self) -> int:
        return 1 if 2 * self.rows <= MAX_DISPLACEMENT else 3

    @property
    def spacing(self) -> int:
        return self.rows if self.stride == 1 else 1

    @property
    def slack(self) -> int:
        """The spare bytes that let all the sums start within one page of RAM."""
        return self.place(0)

    @property
    def ram_bytes(self) -> int:
        return 3 * self.rows + self.slack

    def place(self, row: int) -> int:
        return self.stride * (self.rows - 1 - row)


def is_bytewise(op: Encode | Linear | Search | Blend) -> bool:
    """Whether the op works on plain bytes, so that a back end may replace its C with a kernel."""
    if isinstance(op, Encode):
        return op.top == BYTE_TOP
    if isinstance(op, Search):
        return not op.is_wide and not op.sparse
    matrix, gives_bytes = op.matrix, isinstance(op, Blend) or op.output_bytes == 1
    return gives_bytes and matrix.bits <= 8 and matrix.input_top <= BYTE_TOP and matrix.rows <= 252


def possible_layouts(matrix: Matrix, sum_bytes: int) -> list[Layout]:
    layouts: list[Layout] = ["dense", "runs"]
    if matrix.bits <= 8:
        layouts.append("sparse_rows")
    # One byte must hold a row's place among the three-byte sums.
    if matrix.bits == 8 and sum_bytes == 3 and matrix.rows * 3 <= 256:
        layouts.append("sparse_columns")
    return layouts


def in_each_layout(matrix: Matrix, sum_bytes: int) -> list[Matrix]:
    return [replace(matrix, layout=layout) for layout in possible_layouts(matrix, sum_bytes)]


def best_layouts(program: Program, cost: Callable[[Program], Any]) -> Program:
    """The program with each table in turn in the layout of the least `cost`. No result changes."""
    search = replace(program.search, sparse=False)
    program = replace(program, search=search)
    is_plain = search.bits == 8 and not (search.metrics or search.router)
    if is_plain and np.mean(search.points == Search.ORIGIN) > 1 / 8:
        program = min(program, replace(program, search=replace(search, sparse=True)), key=cost)
    if program.is_projection:
        op = program.projection
        layers = [replace(op, matrix=one) for one in in_each_layout(op.matrix, op.sum_bytes)]
        program = min((replace(program, layers=(one,)) for one in layers), key=cost)
    if isinstance(vote := program.vote, Blend):
        votes = [replace(vote, matrix=one) for one in in_each_layout(vote.matrix, vote.sum_bytes)]
        program = min((replace(program, vote=one) for one in votes), key=cost)
    return program


def pack_matrix(matrix: Matrix, sum_bytes: int) -> list[bytes]:
    """The table, in pieces: one for each pass, row or column, as the layout has them."""
    if matrix.layout == "sparse_rows":
        return [_sparse_row(row, matrix.bits) for row in matrix.values]
    if matrix.layout == "sparse_columns":
        columns = Columns.of(matrix)
        pieces = [_sparse_column(column, columns) for column in matrix.values.T.tolist()]
        return [bytes(columns.masked), *pieces] if columns.masked else pieces

    passes = Passes.of(matrix, sum_bytes)
    # Unsigned weights spare the kernel a sign extension in every product.
    unsigned = matrix.values.T + (1 << matrix.bits - 1)
    lanes = pack_fields(unsigned, matrix.bits)
    blocks = np.split(lanes, np.cumsum(passes.all_lanes)[:-1], axis=1)
    if matrix.layout == "dense":
        return [block.tobytes() for block in blocks]
    runs = column_runs(matrix)
    return [in_runs(block, runs) for block in blocks]


def pack_fields(values: np.ndarray, bits: int) -> np.ndarray:
    """Each row's unsigned values as bytes, first value highest. 16 bits are little-endian."""
    if bits == 16:
        return values.astype("<u2")
    per_byte = 8 // bits
    padded = np.pad(values, ((0, 0), (0, -values.shape[1] % per_byte)))
    shifts = bits * np.arange(per_byte)[::-1]
    return (padded.reshape(len(values), -1, per_byte) << shifts).sum(axis=2).astype(np.uint8)


def pack_records(*fields: tuple[np.ndarray, int]) -> list[bytes]:
    """One record per row, from (values, bytes) fields: little-endian, two's complement."""
    columns = [values.astype(np.int64)[:, None] >> 8 * np.arange(size) for values, size in fields]
    return [record.tobytes() for record in np.hstack(columns).astype(np.uint8)]


def column_runs(matrix: Matrix) -> list[tuple[int, int]]:
    """(columns to skip, columns to read) pairs that cover every column with a weight."""
    used = matrix.values.any(axis=0)
    edges = np.flatnonzero(np.diff(used, prepend=False, append=False))
    runs = []
    for gap, length in np.diff(edges, prepend=0).reshape(-1, 2).tolist():
        while gap > MAX_RUN:
            runs.append((MAX_RUN, 0))
            gap -= MAX_RUN
        while length > 0:
            runs.append((gap, min(length, MAX_RUN)))
            gap, length = 0, length - MAX_RUN
    return runs


def row_entries(row: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The gaps and weights of a sparse row. Zero weights bridge the gaps that are too long."""
    longest = 255 if bits == 8 else 15
    columns = np.flatnonzero(row) if row.any() else np.zeros(1, np.int64)
    fillers, last_gaps = np.divmod(np.diff(columns, prepend=-1) - 1, longest + 1)
    places = np.cumsum(fillers + 1) - 1
    gaps, weights = np.full(places[-1] + 1, longest), np.zeros(places[-1] + 1, np.int64)
    gaps[places], weights[places] = last_gaps, row[columns]
    return gaps, weights


def in_runs(block: np.ndarray, runs: list[tuple[int, int]]) -> bytes:
    """The rows of `block` that the runs read, each run led by its two counts."""
    table, column = b"", 0
    for gap, length in runs:
        column += gap + length
        table += bytes([gap, length]) + block[column - length : column].tobytes()
    return table + bytes(2)


def _sparse_row(row: np.ndarray, bits: int) -> bytes:
    gaps, weights = row_entries(row, bits)
    entries = np.column_stack([gaps, weights]) if bits == 8 else weights << 4 | gaps
    body = entries.astype(np.uint8).tobytes()
    return len(body).to_bytes(2, "little") + body


def _sparse_column(column: list[int], columns: Columns) -> bytes:
    masked = [column[row] for row in columns.masked]
    body = [sum(1 << bit for bit, weight in enumerate(masked) if weight)] if masked else []
    body += filter(None, masked)
    listed = [row for row, weight in enumerate(column) if weight and row not in columns.masked]
    body += [byte for row in listed for byte in (columns.place(row), column[row])]
    body += [0, 0] * (columns.padded and not listed)
    return bytes([len(body), *(byte & BYTE_TOP for byte in body)])
