"""Writes a program out as a C library."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from protoc.backends.avr import footprint, kernels
from protoc.backends.avr.kernels import MatrixPlan
from protoc.backends.emitter.decision import decision_context
from protoc.backends.emitter.network import network_context
from protoc.backends.emitter.stream import stream_context, stream_remarks
from protoc.backends.emitter.templates import render_as
from protoc.backends.emitter.text import check_name, comment, identifiers
from protoc.backends.portable.layouts import Passes
from protoc.backends.portable.tables import Table, tables
from protoc.boards import Board
from protoc.model.scaling import LOG_KNEE, LOG_LEVELS_PER_OCTAVE
from protoc.program import Program
from protoc.program.ops import BYTE_TOP, Blend, Tally

LARGEST_AVR_OBJECT = 32_767
BYTES_PER_LINE = 16


def emit_library(program: Program, board: Board, name: str) -> dict[str, str]:
    """The text of each file, by its name."""
    check_name(name)
    context = _context(program, board)
    endings = [".h", ".c", "_tables.c"] + ["_stream.c"] * bool(program.window)
    endings += ["_avr.S"] * context["has_assembly"] + ["_large.S"] * context["is_large"]
    return {
        name + ending: render_as(name, f"library/model{ending}.j2", **context) for ending in endings
    }


def label_table(program: Program) -> Table:
    texts = [label.replace("\0", "").encode(errors="replace") + b"\0" for label in program.labels]
    return Table("labels", "labels", None, texts)


def _context(program: Program, board: Board) -> dict[str, Any]:
    encode, search, vote = program.encode, program.search, program.vote
    model_tables, labels = tables(program), label_table(program)
    table_bytes = sum(table.size for table in model_tables)
    return {
        "program": program,
        "encode": encode,
        "search": search,
        "vote": vote,
        "is_tally": isinstance(vote, Tally),
        "has_assembly": board.is_avr,
        "is_large": board.is_avr and table_bytes + labels.size > LARGEST_AVR_OBJECT,
        "ram_bound": footprint.ram_bound(program),
        "types": _types(program),
        **stream_context(program),
        **network_context(program),
        **decision_context(program),
        # Names
        "class_identifiers": identifiers(program.labels),
        "feature_identifiers": identifiers(program.feature_names or ()),
        "label_size": min(max(map(len, labels.pieces)), BYTE_TOP),
        # Tables
        "tables": [*model_tables, labels],
        "table_bytes": table_bytes,
        "listing": lambda table: _listing(table, program),
        "scaling_bytes": int(encode.logarithmic.any()) + 1 + encode.offset_bytes,
        "coordinate_mask": 128 - (128 >> search.bits),
        "log": {"knee": LOG_KNEE, "per_octave": LOG_LEVELS_PER_OCTAVE},
        # Kernels
        "passes_of": Passes.of,
        "shifts_left": kernels.shifts_left,
        "projection_plan": None
        if program.is_network
        else MatrixPlan.of(program.projection, program),
        "blend_plan": MatrixPlan.of(vote, program) if isinstance(vote, Blend) else None,
        "short_path": kernels.takes_short_path(encode.entries),
        "search_head": kernels.SEARCH_HEAD,
        "distances_head": kernels.DISTANCES_HEAD,
        "direct_exits": kernels.DIRECT_EXITS,
        "distances_tail": kernels.distances_tail(search),
        "term_cycles": 6 + kernels.fetch_cycles(search).mean() if search.has_kernel else None,
        "plus": lambda number: f" {'-' if number < 0 else '+'} {abs(number)}" if number else "",
        "plus_tight": lambda number: f"+{number}" if number else "",
    }


def _types(program: Program) -> dict[str, str]:
    search, vote = program.search, program.vote
    return {
        "input": _unsigned(program.encode.top),
        "coordinate": "int16_t" if search.is_wide else "int8_t",
        "distance": _unsigned(search.farthest),
        "weight": _unsigned(vote.falloff.weights.max()),
        # 255 voters of weight 255 still fit 16 bits.
        "score": "uint16_t" if isinstance(vote, Tally) else "int32_t",
    }


def _unsigned(top: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32) if top < 2**bits)


def _listing(table: Table, program: Program) -> Iterator[tuple[str, str]]:
    """Lines of numbers. Each piece starts a line, with a remark that says what it belongs to."""
    remarks = _remarks(table, program)
    for number, piece in enumerate(table.pieces):
        for start in range(0, len(piece), BYTES_PER_LINE):
            line = ", ".join(f"{byte:3}" for byte in piece[start : start + BYTES_PER_LINE])
            yield line, comment(remarks.get(number, "")) if start == 0 else ""


def _remarks(table: Table, program: Program) -> dict[int, str]:
    if table.role == "labels":
        return dict(enumerate(program.labels))
    if program.window and table.op is program.window:
        return stream_remarks(program.window, table.role)
    if table.role == "scaling":
        names = program.feature_names
        return dict(enumerate(names[at] for at in program.encode.sources)) if names else {}
    if table.role == "prototypes" and isinstance(program.vote, Tally):
        starts = np.append(0, program.vote.class_ends[:-1]).tolist()
        return dict(zip(starts, program.labels, strict=True))
    return {}
