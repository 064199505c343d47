"""What a user asks of a model, and what a trained one really costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from protoc.backends.avr import cycles, footprint
from protoc.backends.portable.size import model_bytes
from protoc.boards import Board, load_board
from protoc.model.model import Model
from protoc.program import Program
from protoc.quantizer import quantize
from protoc.support.errors import CheckFailed, InputError
from protoc.support.limits import DEFAULT_BUDGET, KB, Limits
from protoc.training.costs import Costs
from protoc.training.room import Plan, Room

# Twice what an Arduino sketch needs to use Serial.
RESERVED_FLASH, RESERVED_RAM = 4 * KB, 400
# The stack for the voters that the quantizer may add.
VOTERS_RAM = 64
# Two fits of one recipe differ in speed.
TIME_MARGIN = 0.97
_SMALLEST = "The smallest model for this data and these settings"


def over_budget(size: int, budget: int, cure: str | None = None) -> CheckFailed:
    return CheckFailed(
        f"{_SMALLEST} needs {size:,} B, and the budget is {budget:,} B. "
        f"{cure or f'Give --budget {size}'}.",
        {"smallest_budget": size, "budget": budget},
    )


@dataclass(frozen=True, eq=False)
class Footprint:
    """A model's program and its costs. Times come from the cycle model."""

    program: Program
    model_bytes: int
    ram_bytes: int
    cycles_mean: float
    slowest_search_cycles: float
    slowest_ms: float


@dataclass(frozen=True)
class Target:
    """Each limit is optional. The reserves are what the board must have left for a sketch."""

    budget: int | None = None
    board: str | None = None
    max_ms: float | None = None
    reserve_flash: int = RESERVED_FLASH
    reserve_ram: int = RESERVED_RAM

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget <= 0:
            raise InputError(f"--budget cannot be {self.budget}. Give a size such as 8kB.")
        if self.max_ms is not None and not 0 < self.max_ms < math.inf:
            raise InputError(f"--max-ms cannot be {self.max_ms:g}. Give a time such as 5.")
        board = None if self.board is None else load_board(self.board)
        if board and not board.runs_assembly and self.max_ms:
            raise InputError(
                f"The {board.name} board's speed is unknown, since it runs the plain C. Leave out "
                "--max-ms or --board."
            )

    @property
    def chip(self) -> Board | None:
        """The board whose memory limits the model."""
        board = load_board(self.board) if self.board else None
        return board if board and board.is_avr else None

    @property
    def timed_on(self) -> Board:
        return chip if (chip := self.chip) and chip.runs_assembly else load_board("uno")

    def limits(self, labels: Sequence[str], more_code: int = 0) -> Limits:
        """The budget is cut to what the board can hold, so that `compile` spends no more."""
        budget = self.budget or DEFAULT_BUDGET
        if chip := self.chip:
            names = sum(len(label.encode(errors="replace")) + 1 for label in labels)
            code = footprint.CODE_BYTES + 2 * footprint.PORTABLE_STAGE_BYTES + more_code
            budget = max(min(budget, chip.spare_flash_bytes - self.reserve_flash - code - names), 1)
        board = self.board or ("uno" if self.max_ms else None)
        return Limits(budget, board and load_board(board).reference, self.max_ms)

    def room(self, costs: Costs, limits: Limits) -> Room:
        ram = None
        if chip := self.chip:
            ram = chip.ram_bytes - self.reserve_ram - footprint.FRAME_BYTES - VOTERS_RAM
            ram -= costs.stream.state_bytes + costs.stream.stack_bytes if costs.stream else 0
        deadline = self.max_ms and TIME_MARGIN * self._cycles(self.max_ms)
        return Room(costs, limits.budget, ram, deadline)

    def measure(self, model: Model, rows: np.ndarray) -> Footprint:
        """Quantize the model as `compile` will, and time it on raw `rows`."""
        try:
            program = quantize(model).program
        except CheckFailed as error:
            program = quantize(
                model, replace(model.limits, budget=error.details["model_bytes"])
            ).program
        board = self.timed_on
        stages = cycles.stage_cycles(program, rows, board.has_far_flash)
        return Footprint(
            program=program,
            model_bytes=model_bytes(program),
            ram_bytes=footprint.stack_bound(program) + footprint.input_bytes(program),
            cycles_mean=float(sum(stage.mean() for stage in stages.values())),
            slowest_search_cycles=float(np.max(stages["search"] + stages["vote"])),
            slowest_ms=cycles.slowest_ms(program, board, rows),
        )

    def is_met(self, real: Footprint, limits: Limits) -> bool:
        in_time = real.slowest_ms <= (self.max_ms or math.inf)
        return in_time and real.model_bytes <= limits.budget and self._ram_excess(real) <= 0

    def corrected(self, room: Room, plan: Plan, real: Footprint, limits: Limits) -> Room:
        """`room`, put right by what a model of this plan turned out to cost."""
        if (excess := real.model_bytes - limits.budget) > 0:
            room = replace(room, budget=plan.bytes - excess)
        if (excess := self._ram_excess(real)) > 0:
            room = replace(room, ram=plan.ram - excess)
        return room.timed(plan, self._cycles(real.slowest_ms), real.slowest_search_cycles)

    def refusal(self, room: Room, smallest: Plan, budget: int) -> CheckFailed:
        """Why not even the smallest recipe fits, and what would make it."""
        costs, board = room.costs, self.timed_on
        model = _SMALLEST
        size, ram = smallest.bytes, smallest.ram
        if size > room.budget:
            size += budget - room.budget  # what a fit turned out to take beyond its plan
            if size > (self.budget or DEFAULT_BUDGET):
                return over_budget(size, budget)
            cure = f"The {board.title} has no more: lower --reserve-flash or use another board"
            return over_budget(size, budget, cure)
        if room.ram is not None and ram > room.ram:
            spare = board.ram_bytes - self.reserve_ram
            return CheckFailed(
                f"{model} needs {ram + spare - room.ram:,} B of RAM with its inputs, and the "
                f"{board.title} has {max(spare, 0):,} B beside a sketch. Drop features, lower "
                "--reserve-ram, or use a larger board."
            )
        slowest = room.slowest(smallest) / TIME_MARGIN
        ms = max(slowest * 1000 / board.clock_hz, 1.1 * (self.max_ms or 0))
        return CheckFailed(
            f"{model} takes about {ms:.2f} ms on the {board.title}, with the encoding of its "
            f"{costs.n_features:,} features. Raise --max-ms, or drop features."
        )

    def _cycles(self, ms: float) -> float:
        return ms * self.timed_on.clock_hz / 1000

    def _ram_excess(self, real: Footprint) -> int:
        return real.ram_bytes + self.reserve_ram - self.chip.ram_bytes if self.chip else 0
