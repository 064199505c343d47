"""Where a build's bytes and cycles go."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoc.backends.avr import cycles
from protoc.backends.portable.size import working_ram
from protoc.backends.portable.streams import stream_of
from protoc.backends.portable.tables import tables
from protoc.boards import Board
from protoc.program import Program

MODELLED_ROWS = 200


@dataclass(frozen=True)
class Breakdown:
    """Named parts of a whole. `limit` is what the board has, if that is known."""

    parts: dict[str, int]
    limit: int | None = None

    @property
    def total(self) -> int:
        return sum(self.parts.values())


def flash(program: Program, board: Board, manifest: dict[str, Any]) -> Breakdown:
    parts = {table.name: table.size for table in tables(program)}
    if manifest.get("flash_bytes"):
        parts["code"] = max(manifest["flash_bytes"] - sum(parts.values()), 0)
    return Breakdown(parts, board.flash_bytes or None)


def ram(program: Program, board: Board, manifest: dict[str, Any]) -> Breakdown:
    if not manifest.get("ram_bytes"):
        return Breakdown({"intermediate results": working_ram(program)})
    parts = {
        "stream" if program.window else "input": manifest["input_bytes"],
        "stack": manifest["ram_bytes"] - program.decision.static_ram,
        "variables": program.decision.static_ram,
    }
    return Breakdown({part: size for part, size in parts.items() if size}, board.ram_bytes)


def time(
    program: Program, board: Board, manifest: dict[str, Any], x: np.ndarray
) -> Breakdown | None:
    """Mean cycles by the cycle model, which knows only the AVR's assembly."""
    if not board.runs_assembly:
        return None
    rows = x[:: -(-len(x) // MODELLED_ROWS)]
    stages = {"encode": cycles.encode_cycles(program, rows)}
    if program.window and manifest.get("push_cycles_mean"):
        period = stream_of(program.window).period
        pushing = manifest["push_cycles_mean"] * period - manifest["cycles_mean"]
        stages = {"features": np.array(pushing)}
    stages |= cycles.stage_cycles(program, rows, board.has_far_flash)
    return Breakdown({stage: round(counts.mean()) for stage, counts in stages.items()})
