"""Packs a program into the byte tables that the portable C and the assembly both read."""

from dataclasses import dataclass

import numpy as np

from protoc.backends.portable.filters import Bank
from protoc.backends.portable.layouts import pack_fields, pack_matrix, pack_records
from protoc.backends.portable.network import Network, metric_banks
from protoc.backends.portable.schedule import Schedule
from protoc.backends.portable.streams import stream_of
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
    if program.window:
        for role, pieces in stream_of(program.window).tables.items():
            add(role, program.window, pieces)
    for role, pieces in encode_tables(encode).items():
        add(role, encode, pieces)
    if program.is_network:
        network = Network(program.layers)
        for number, banks in network.banks.items():
            add("filters", banks, _banks(banks), f"_{number + 1}")
        add("rescale", network.head, _rescale(network.head))
        if network.schedule.is_tabled:
            add("steps", network.schedule, _steps(network.schedule))
    else:
        layer = program.projection
        add("weights", layer, pack_matrix(layer.matrix, layer.sum_bytes))
        add("rescale", layer, _rescale(layer))
    if search.metrics:
        banks = metric_banks(search.metrics)
        add("metrics", banks, _banks(banks))
    add("prototypes", search, _prototypes(search))
    if search.row_numbers is not None:
        add("row_numbers", search, [b"".join(pack_records((search.row_numbers, 2)))])
    if search.tree:
        add("balls", search.tree, _balls(search.tree, search.rows))
    falloff = vote.falloff
    add("falloff", falloff, [b"".join(pack_records((falloff.weights, falloff.weight_bytes)))])
    if isinstance(vote, Tally):
        add("class_ends", vote, [b"".join(pack_records((vote.class_ends, vote.end_bytes)))])
    if isinstance(vote, Blend):
        add("ballots", vote, pack_matrix(vote.matrix, vote.sum_bytes))
    return found


def encode_tables(op: Encode) -> dict[str, list[bytes]]:
    found = {} if op.is_shared else {"scaling": _scaling(op.entries)}
    if op.ramps:
        starts = np.searchsorted(op.ramps.features, np.arange(len(op.exponents) + 1))
        found["ramp_starts"] = [b"".join(pack_records((starts, op.start_bytes)))]
        found["ramp_heights"] = [b"".join(pack_records((op.ramps.heights, 1)))]
    return found


def _scaling(op: Encode) -> list[bytes]:
    flags = [(op.logarithmic, 1)] if op.logarithmic.any() else []
    # Negated, so that one add-with-carry both rounds and takes the offset away.
    return pack_records(*flags, (op.exponents, 1), (-op.offsets, op.offset_bytes))


def _rescale(op: Linear) -> list[bytes]:
    """Last row first, which is the order in which the sums come off the stack."""
    return pack_records((op.bias, op.sum_bytes), (op.multipliers, 2))[::-1]


def _banks(banks: list[Bank]) -> list[bytes]:
    return [piece for bank in banks for piece in bank.pack()]


def _steps(plan: Schedule) -> list[bytes]:
    cases = plan.cases
    rows = [(cases.index(plan.case_of(s)), s.source, s.target, s.count) for s in plan.steps]
    return pack_records(*zip(np.array(rows).T, (1, 2, 2, 2), strict=True))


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
    balls = pack_records((tree.first_rows, 2), (tree.sizes, 1), (tree.radii, 1))
    return [*balls, rows.to_bytes(2, "little")]
