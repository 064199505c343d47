"""What a program costs on a board: measured where the tools allow, else estimated."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from protoc.boards import Board
from protoc.device.elf import read_sizes
from protoc.device.profile import profile
from protoc.errors import CheckFailed, ToolError
from protoc.program import Program, cycles, footprint
from protoc.program.size import table_bytes, working_ram
from protoc.program.stream import SMOOTHING_CYCLES, Stream

MODELLED_ROWS, TIMED_ROWS = 1000, 32
# The deepest that the verification firmware's own calls and interrupts go.
FIRMWARE_STACK = 120


@dataclass(frozen=True, kw_only=True)
class Costs:
    """These are fields of manifest.json. Flash and RAM are the library's alone."""

    flash_bytes: int
    ram_bytes: int
    input_bytes: int
    firmware_flash_bytes: int | None
    firmware_ram_bytes: int | None
    cycles_mean: int
    cycles_max: int
    encode_cycles: int
    # "elf" or "bound"
    flash_from: str
    # "simavr", or "model" for the cycle model and the static bound on the stack
    cycles_from: str
    # For a stream. Pushes are of floats, and include their predictions.
    push_cycles_mean: int | None = None
    push_cycles_max: int | None = None
    max_rate_hz: int | None = None
    max_unqueued_rate_hz: int | None = None


def check_room(program: Program, board: Board) -> None:
    """Refuses, before any build, a program whose tables or working RAM alone are too much."""
    ram = working_ram(program) + footprint.input_bytes(program)
    _check(board, "over", table_bytes(program), ram)


def check_fit(costs: Costs, board: Board) -> None:
    """The linker and simavr refuse what does not fit, but either may have been left out."""
    ram = costs.firmware_ram_bytes or costs.ram_bytes + costs.input_bytes
    _check(board, "up to", costs.flash_bytes, ram)


def _check(board: Board, about: str, flash: int, ram: int) -> None:
    for memory, needed, present in (
        ("flash", flash, board.flash_bytes),
        ("RAM", ram, board.ram_bytes),
    ):
        if needed > present:
            raise CheckFailed(
                f"The model needs {about} {needed:,} B of {memory} and the {board.title} has "
                f"{present:,}. Train with --board {board.option}, compile with a smaller --budget, "
                "or choose a larger board."
            )


def measure(program: Program, board: Board, name: str, raw: np.ndarray, elf: Path | None) -> Costs:
    raw = raw[:MODELLED_ROWS]
    predicted = cycles.predict_cycles(program, raw, board.has_far_flash)
    predicting, slowest = predicted.mean(), predicted.max()
    encoding = cycles.encode_cycles(program, raw).mean()
    pushing = Stream(program.window).mean_cycles if program.window else 0
    stack = footprint.stack_bound(program)
    firmware_stack, cycles_from = stack + FIRMWARE_STACK, "model"
    if elf:
        # Rows at even ranks of the predicted time stand for all. The slowest few follow.
        ranks = ((np.arange(TIMED_ROWS) + 0.5) * len(raw) / TIMED_ROWS).astype(int)
        order = np.argsort(predicted, kind="stable")
        rows = raw[np.concatenate([order[ranks], order[-4:]])]
        try:
            timed = profile(elf, board, program, name, rows)
        except ToolError:
            pass  # There is no simavr here.
        else:
            predicting, slowest = timed.predict[:TIMED_ROWS].mean(), timed.predict.max()
            encoding = timed.encode[:TIMED_ROWS].mean()
            if timed.pushes:
                pushing, ending = timed.pushes
                encoding = cycles.MARGIN * ending + SMOOTHING_CYCLES
            stack, firmware_stack, cycles_from = timed.library_stack, timed.firmware_stack, "simavr"
            stack += program.decision.static_ram

    sizes = read_sizes(elf, name) if elf else None
    costs = Costs(
        flash_bytes=sizes.library_flash if sizes else footprint.flash_bound(program),
        ram_bytes=stack,
        input_bytes=footprint.input_bytes(program),
        firmware_flash_bytes=sizes.firmware_flash if sizes else None,
        firmware_ram_bytes=sizes.firmware_static_ram + firmware_stack if sizes else None,
        cycles_mean=round(predicting),
        cycles_max=round(slowest),
        encode_cycles=round(encoding),
        flash_from="elf" if sizes else "bound",
        cycles_from=cycles_from,
    )
    if not program.window:
        return costs
    mean = round(pushing + predicting / program.window.hop)
    most = costs.encode_cycles + costs.cycles_max
    return replace(
        costs,
        push_cycles_mean=mean,
        push_cycles_max=most,
        max_rate_hz=int(board.clock_hz / (pushing + slowest / program.window.hop)),
        max_unqueued_rate_hz=board.clock_hz // most,
    )
