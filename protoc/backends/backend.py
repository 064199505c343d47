"""What the rest of protoc may ask about a kind of chip."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from protoc.backends.costs import Costs, Sketch
from protoc.backends.outline import LayerOutline, Outline
from protoc.backends.portable.tables import Table
from protoc.boards import Board
from protoc.program import Program
from protoc.support.limits import Limits
from protoc.windows import Frontend


class Backend(Protocol):
    """A back end for one board. `raw` is always rows of readings, since speed depends on them."""

    @property
    def board(self) -> Board: ...

    @property
    def toolchain(self) -> str | None:
        """The folder of `protoc.device` that builds, runs and measures a firmware, if any does."""

    @property
    def counts_cycles(self) -> bool:
        """Whether the cycles in its costs hold for this board."""

    @property
    def sketch(self) -> Sketch: ...

    # Before a model is trained

    def plan(self, outline: Outline) -> Costs:
        """What such a model will cost. This is quick, and its bytes are seldom too few."""

    def planned_weight_bytes(self, layer: LayerOutline) -> int:
        """The bytes that `plan` sets aside for the weights of a model's only layer."""

    def weight_bytes(self, mask: np.ndarray, bits: int) -> int:
        """The bytes that they really take, with a weight wherever `mask` is set."""

    def stream_costs(self, window: Frontend) -> Costs:
        """The part of any model's costs that comes from its front end."""

    def flash_for_model(self, labels: Sequence[str], window: Frontend | None) -> float:
        """The flash that the library's code and labels leave for the model bytes and a sketch."""

    # Once it is a program

    def validate(self, program: Program) -> None:
        """Raises InvalidProgram unless the emitted code will equal the simulator."""

    def smallest(self, program: Program) -> Program:
        """The program with every table in its most compact layout."""

    def arrange(self, program: Program, raw: np.ndarray, limits: Limits) -> Program:
        """The `smallest` program, with whatever layouts and route are worth their bytes."""

    def fits(self, program: Program, raw: np.ndarray, limits: Limits) -> bool:
        """Whether the program is within the limits, and the memory of any board that they name."""

    def tables(self, program: Program) -> list[Table]:
        """Every table that counts toward the model bytes."""

    def model_bytes(self, program: Program) -> int: ...

    def costs(self, program: Program, raw: np.ndarray | None = None) -> Costs:
        """Bounds and predictions, which need no build. With no rows, the cycles are left out."""

    def stage_cycles(self, program: Program, raw: np.ndarray) -> dict[str, np.ndarray]:
        """The cycles of each stage from "encode" on, for each row. Empty if none are counted."""

    def emit(self, program: Program, name: str) -> dict[str, str]:
        """The text of each of the library's source files, by its name."""

    def sketch_facts(self, rate_hz: float) -> dict[str, bool]:
        """What the example sketches may rely on, if they take samples at this rate."""
