"""What a program costs on a board: measured where the tools allow, else estimated."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from protoc.backends import backend_for
from protoc.backends.avr import cycles, footprint
from protoc.backends.portable.size import table_bytes, variable_bytes, working_ram
from protoc.backends.portable.streams import stream_of
from protoc.boards import Board
from protoc.device.avr.elf import read_sizes
from protoc.device.avr.profile import Profile, profile
from protoc.program import Program
from protoc.program.decision import PLAIN
from protoc.support.errors import CheckFailed, ToolError

MODELLED_ROWS, TIMED_ROWS = 1000, 32
# The deepest that the verification firmware's own calls and interrupts go.
FIRMWARE_STACK = 120
# What `train` leaves for a sketch by default.
_USUAL_FLASH, _USUAL_RAM = 4096, 400


@dataclass(frozen=True, kw_only=True)
class Costs:
    """These are fields of manifest.json. Flash and RAM are the library's alone."""

    flash_bytes: int
    ram_bytes: int
    input_bytes: int
    firmware_flash_bytes: int | None
    firmware_ram_bytes: int | None
    # None for a chip that runs the plain C, unless it was simulated.
    cycles_mean: int | None = None
    cycles_max: int | None = None
    encode_cycles: int | None = None
    # "elf" or "bound"
    flash_from: str
    # "simavr", or "model" for the cycle model and the static bound on the stack
    cycles_from: str
    # For a stream. Pushes are of floats, and include their predictions.
    push_cycles_mean: int | None = None
    push_cycles_max: int | None = None
    max_rate_hz: int | None = None
    max_unqueued_rate_hz: int | None = None


def how_to_make_room(program: Program, board: Board) -> str:
    decision, training = program.decision, f"with --board {board.option}"
    if not decision.overrules:
        return f"Train {training}"
    backend = backend_for(board)
    costs, plain = backend.costs(program), backend.costs(replace(program, decision=PLAIN))
    flash, ram = (
        costs.flash_bytes - plain.flash_bytes,
        costs.predict_ram_bytes - plain.predict_ram_bytes,
    )
    return (
        f"--unknown and --learn add up to {flash:,} B of flash and {ram} B of RAM. "
        f"Train {training} --reserve-flash {_USUAL_FLASH + flash} --reserve-ram {_USUAL_RAM + ram}"
    )


def check_room(program: Program, board: Board) -> None:
    """Refuses, before any build, a program whose tables or working RAM alone are too much."""
    ram = working_ram(program) + footprint.input_bytes(program)
    _check(board, "over", table_bytes(program), ram, how_to_make_room(program, board))


def check_fit(costs: Costs, board: Board, program: Program) -> None:
    """The linker and simavr refuse what does not fit, but either may have been left out."""
    ram = costs.firmware_ram_bytes or costs.ram_bytes + costs.input_bytes
    _check(board, "up to", costs.flash_bytes, ram, how_to_make_room(program, board))


def _check(board: Board, about: str, flash: int, ram: int, cure: str) -> None:
    for memory, needed, present in (
        ("flash", flash, board.flash_bytes),
        ("RAM", ram, board.ram_bytes),
    ):
        if needed > present:
            raise CheckFailed(
                f"The model needs {about} {needed:,} B of {memory} and the {board.title} has "
                f"{present:,}. {cure}, compile with a smaller "
                "--budget, or choose a larger board."
            )


def measure(program: Program, board: Board, name: str, raw: np.ndarray, elf: Path | None) -> Costs:
    raw = raw[:MODELLED_ROWS]
    predicted = cycles.predict_cycles(program, raw, board.has_far_flash)
    simulated = None
    if elf:
        with suppress(ToolError):  # There is no simavr here.
            simulated = _simulate(program, board, name, _telling_rows(raw, predicted), elf)
    run = simulated or _estimate(program, raw, predicted)
    sizes = read_sizes(elf, name) if elf else None
    costs = Costs(
        flash_bytes=sizes.library_flash if sizes else footprint.flash_bound(program),
        ram_bytes=run.library_ram,
        input_bytes=footprint.input_bytes(program),
        firmware_flash_bytes=sizes.firmware_flash if sizes else None,
        firmware_ram_bytes=sizes.firmware_static_ram + run.firmware_stack if sizes else None,
        flash_from="elf" if sizes else "bound",
        cycles_from="simavr" if simulated else "model",
    )
    if not (simulated or board.runs_assembly):
        return costs
    slowest, encoding = round(run.slowest), round(run.encoding)
    costs = replace(
        costs, cycles_mean=round(run.predicting), cycles_max=slowest, encode_cycles=encoding
    )
    if not program.window:
        return costs
    period, most = stream_of(program.window).period, encoding + slowest
    return replace(
        costs,
        push_cycles_mean=round(run.pushing + run.predicting / period),
        push_cycles_max=most,
        max_rate_hz=int(board.clock_hz / (run.pushing + run.slowest / period)),
        max_unqueued_rate_hz=board.clock_hz // most,
    )


def library_ram(program: Program, timed: Profile) -> int:
    """For any call. A plain firmware does not link `model_classify`, so that is allowed for."""
    extra = footprint.classifying_extra(program)
    return max(timed.library_stack, timed.stacks["predict"] + extra) + variable_bytes(
        program.decision
    )


@dataclass(frozen=True, kw_only=True)
class _Run:
    """Cycles and bytes. For a stream, `encoding` is the push that ends a window."""

    predicting: float
    slowest: float
    encoding: float
    pushing: float
    library_ram: int
    firmware_stack: int


def _estimate(program: Program, raw: np.ndarray, predicted: np.ndarray) -> _Run:
    stack = footprint.stack_bound(program)
    return _Run(
        predicting=predicted.mean(),
        slowest=predicted.max(),
        encoding=cycles.encode_cycles(program, raw).mean(),
        pushing=stream_of(program.window).mean_cycles if program.window else 0,
        library_ram=footprint.ram_bound(program),
        firmware_stack=stack + FIRMWARE_STACK,
    )


def _telling_rows(raw: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Rows at even ranks of the predicted time stand for all. The slowest few follow."""
    ranks = ((np.arange(TIMED_ROWS) + 0.5) * len(raw) / TIMED_ROWS).astype(int)
    order = np.argsort(predicted, kind="stable")
    return raw[np.concatenate([order[ranks], order[-4:]])]


def _simulate(program: Program, board: Board, name: str, rows: np.ndarray, elf: Path) -> _Run:
    timed = profile(elf, board, program, name, rows)
    pushing, encoding = 0.0, timed.encode[:TIMED_ROWS].mean()
    if timed.pushes and program.window:
        pushing, ending = timed.pushes
        encoding = cycles.MARGIN * ending + stream_of(program.window).answering_cycles
    return _Run(
        predicting=timed.predict[:TIMED_ROWS].mean(),
        slowest=timed.predict.max(),
        encoding=encoding,
        pushing=pushing,
        library_ram=library_ram(program, timed),
        firmware_stack=timed.firmware_stack,
    )
