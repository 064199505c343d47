"""Exact cycles and stack depths, counted from outside while simavr runs the firmware."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protoc.boards import Board
from protoc.device.elf import addresses
from protoc.device.link import Link
from protoc.device.memory import BoardMemory
from protoc.device.remote import RemoteModel
from protoc.device.streams import time_pushes
from protoc.device.virtual import EXIT_STACK_OVERFLOW, VirtualBoard
from protoc.errors import CheckFailed, ToolError
from protoc.program import Program

_FUNCTIONS = ("encode", "encode_int", "predict", "embed", "find_voters", "scores")
_LEARNING = ("load", "learn", "forget_all")
_STREAMING = ("push", "push_int")
_LARGEST_INT32_FLOAT = 2**31 - 128


@dataclass(frozen=True)
class Profile:
    """Cycles for each row, calls included, and the deepest stack in bytes over all rows."""

    predict: np.ndarray
    embed: np.ndarray
    find_voters: np.ndarray
    # For all of a row's features. `encode_int` is given the readings rounded.
    encode: np.ndarray
    encode_int: np.ndarray
    # Below the caller's frame, for each library function by its name without the prefix.
    stacks: dict[str, int]
    firmware_stack: int
    # For a stream: a push on average and at a window's end, both less the prediction.
    pushes: tuple[float, int] | None = None

    @property
    def library_stack(self) -> int:
        return max(self.stacks.values())


def profile(elf: Path, board: Board, program: Program, name: str, rows: np.ndarray) -> Profile:
    """Runs raw `rows` through the verification firmware in `elf`, whose library is `name`."""
    symbols = addresses(elf)
    decision = program.decision
    functions = _FUNCTIONS + _LEARNING * bool(decision.learning)
    functions += _STREAMING * bool(program.window)
    watched = [symbols[f"{name}_{function}"] for function in functions]
    # The stack pointer rests one below the last byte pushed.
    with VirtualBoard(board, elf, stack_limit=symbols["_end"] - 1, watched=watched) as chip:
        try:
            # No request may be repeated, or its calls would be counted twice.
            with Link(chip.port, board.baud, is_direct=True) as link:
                model = RemoteModel(link, program.hash, is_timed=False)
                reports = np.array([_measure(chip, model, row) for row in rows])
                pushes = _time_pushes(chip, model, program, functions) if program.window else None
                if decision.learning:
                    _exercise_learning(model, program, rows[0])
                deepest = chip.read_profile()
        except ToolError as error:
            status = chip.wait(seconds=1)
            if status == EXIT_STACK_OVERFLOW:
                raise CheckFailed(
                    f"The firmware needs more than the {board.title}'s {board.ram_bytes:,} B of "
                    "RAM. Use fewer features or classes, or a board with more."
                ) from error
            if status is not None:
                raise CheckFailed(
                    f"The firmware crashed on the simulated {board.title}."
                ) from error
            raise
    cycles = dict(zip(_FUNCTIONS, reports[:, 1::2].T, strict=False))
    del cycles["scores"]
    stacks = dict(zip(functions, deepest[2::2], strict=True))
    return Profile(**cycles, stacks=stacks, firmware_stack=deepest[0], pushes=pushes)


def _time_pushes(
    chip: VirtualBoard, model: RemoteModel, program: Program, functions: tuple[str, ...]
) -> tuple[float, int]:
    def read_cycles() -> tuple[int, int]:
        cycles = dict(zip(functions, chip.read_profile()[1::2], strict=True))
        return cycles["push"], cycles["predict"]

    return time_pushes(model, program, read_cycles)


def _exercise_learning(model: RemoteModel, program: Program, row: np.ndarray) -> None:
    """Takes each call down its deepest path."""
    memory = BoardMemory(model, program)
    memory.learn(row, 0)
    memory.learn(row, 0)
    model.classify(row)
    memory.forget_all()


def _measure(chip: VirtualBoard, model: RemoteModel, row: np.ndarray) -> list[int]:
    whole = np.nan_to_num(row).round().clip(-_LARGEST_INT32_FLOAT, _LARGEST_INT32_FLOAT)
    model.encode_integers(whole)
    model.classify(row)
    return chip.read_profile()
