"""Packs a program into the byte tables that the portable C and the assembly both read."""

from dataclasses import dataclass

import numpy as np

from protoc.program.layouts import pack_fields, pack_matrix
from protoc.program.ops import Blend, Encode, Linear, Search, Tally, Tree
from protoc.program.program import Program


@dataclass(frozen=True)
class Table:
    """`role` says what a table is, and `name` tells apart those with the same role."""

    name: str
    role: str
    op: object
    pieces: list[bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))


def tables(program: Program) -> list[Table]:
    """Every table that counts toward the model's bytes."""
    found = []

    def add(role: str, op: object, pieces: list[bytes], suffix: str = "") -> None:
        found.append(Table(role + suffix, role, op, pieces))

    encode, search, vote = program.encode, program.search, program.vote
    if not encode.is_shared:
        add("scaling", encode, _scaling(encode))
    for layer, suffix in zip(program.layers, layer_suffixes(program), strict=True):
        add("weights", layer, pack_matrix(layer.matrix, layer.sum_bytes), suffix)
        add("rescale", layer, _rescale(layer), suffix)
    add("prototypes", search, _prototypes(search))
    if search.tree:
        add("balls", search.tree, _balls(search.tree, search.rows))
    falloff = vote.falloff
    add("falloff", falloff, [b"".join(_records((falloff.weights, falloff.weight_bytes)))])
    if isinstance(vote, Tally):
        add("class_ends", vote, [b"".join(_records((vote.class_ends, vote.end_bytes)))])
    if isinstance(vote, Blend):
        add("ballots", vote, pack_matrix(vote.matrix, vote.sum_bytes))
    return found


def layer_suffixes(program: Program) -> list[str]:
    count = len(program.layers)
    return [f"_{number + 1}" if count > 1 else "" for number in range(count)]


def _scaling(op: Encode) -> list[bytes]:
    flags = [(op.logarithmic, 1)] if op.logarithmic.any() else []
    # Negated, so that one add-with-carry both rounds and takes the offset away.
    return _records(*flags, (op.exponents, 1), (-op.offsets, op.offset_bytes))


def _rescale(op: Linear) -> list[bytes]:
    """Last row first, which is the order in which the sums come off the stack."""
    return _records((op.bias, op.sum_bytes), (op.multipliers, 2))[::-1]


def _prototypes(op: Search) -> list[bytes]:
    if op.sparse:
        stored = op.points != op.ORIGIN
        masks = np.packbits(stored, axis=1, bitorder="little")
        rows = zip(masks, op.points.astype(np.uint8), stored, strict=True)
        return [mask.tobytes() + point[keep].tobytes() for mask, point, keep in rows]
    if op.bits >= 8:
        return [row.tobytes() for row in pack_fields(op.points, op.bits)]
    packed = pack_fields(op.points >> 7 - op.bits, op.bits)
    # Rotated right by one, so that masking a field gives a seven-bit coordinate with no shift.
    return [row.tobytes() for row in packed >> 1 | packed << 7]


def _balls(tree: Tree, rows: int) -> list[bytes]:
    balls = _records((tree.first_rows, 2), (tree.sizes, 1), (tree.radii, 1))
    return [*balls, rows.to_bytes(2, "little")]


def _records(*fields: tuple[np.ndarray, int]) -> list[bytes]:
    """One record per row, from (values, bytes) fields: little-endian, two's complement."""
    columns = [values.astype(np.int64)[:, None] >> 8 * np.arange(size) for values, size in fields]
    return [record.tobytes() for record in np.hstack(columns).astype(np.uint8)]
