"""The back end for any chip that has a C compiler. It knows no speed, so it saves bytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from protoc.backends.costs import Costs, Sketch
from protoc.backends.outline import LayerOutline, Outline
from protoc.backends.portable import choices, library, planning, size, tables
from protoc.backends.portable.streams import stream_of
from protoc.backends.portable.validate import validate
from protoc.boards import Board
from protoc.program import Program
from protoc.program.ops import Tally
from protoc.support.limits import Limits
from protoc.windows import Frontend


@dataclass(frozen=True)
class PortableBackend:
    """A `Backend`, and the base of those that add kernels of their own to its C."""

    board: Board

    @property
    def toolchain(self) -> str | None:
        return None

    @property
    def counts_cycles(self) -> bool:
        return False

    @property
    def sketch(self) -> Sketch:
        return Sketch()

    def plan(self, outline: Outline) -> Costs:
        program = planning.stand_in(outline)
        return self._sizes(program, planning.planned_table_bytes(outline, program))

    def planned_weight_bytes(self, layer: LayerOutline) -> int:
        return planning.planned_weight_bytes(layer)

    def weight_bytes(self, mask: np.ndarray, bits: int) -> int:
        return planning.weight_bytes(mask, bits)

    def stream_costs(self, window: Frontend) -> Costs:
        stream = stream_of(window)
        return Costs(
            model_bytes=stream.table_bytes + stream.state_bytes,
            flash_bytes=stream.table_bytes,
            ram_bytes=0,
            predict_ram_bytes=0,
            input_bytes=stream.state_bytes + window.n_readings,
        )

    def flash_for_model(self, labels: Sequence[str], window: Frontend | None) -> float:
        return math.inf

    def validate(self, program: Program) -> None:
        validate(program)

    def smallest(self, program: Program) -> Program:
        return choices.best_layouts(program, self.model_bytes)

    def arrange(self, program: Program, raw: np.ndarray, limits: Limits) -> Program:
        return program

    def fits(self, program: Program, raw: np.ndarray, limits: Limits) -> bool:
        return self.model_bytes(program) <= limits.budget

    def tables(self, program: Program) -> list[tables.Table]:
        # An inverse vote computes its weights, and takes only its reach from the falloff.
        is_inverse = isinstance(program.vote, Tally) and program.vote.inverse
        return [one for one in tables.tables(program) if not (is_inverse and one.role == "falloff")]

    def model_bytes(self, program: Program) -> int:
        return tables.total_bytes(self.tables(program)) + size.model_ram(program)

    def costs(self, program: Program, raw: np.ndarray | None = None) -> Costs:
        return self._sizes(program, tables.total_bytes(self.tables(program)))

    def stage_cycles(self, program: Program, raw: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def emit(self, program: Program, name: str) -> dict[str, str]:
        return library.emit(program, name, self.tables(program))

    def sketch_facts(self, rate_hz: float) -> dict[str, bool]:
        return {"is_classic": False, "has_timer": False, "has_eeprom": False}

    def _sizes(self, program: Program, table_bytes: int) -> Costs:
        """The code and its stack depend on the compiler, and are left out."""
        ram = size.working_ram(program)
        return Costs(
            model_bytes=table_bytes + size.model_ram(program),
            flash_bytes=table_bytes + size.label_bytes(program.labels),
            ram_bytes=ram + size.variable_bytes(program.decision),
            predict_ram_bytes=ram,
            input_bytes=size.input_bytes(program),
        )


BACKEND = PortableBackend
