"""Asks the back end what a model costs, and compares that with the limits."""

from dataclasses import dataclass, replace

import numpy as np

from protoc.backends import Backend, Costs, Outline
from protoc.model.model import Model
from protoc.program import Program
from protoc.quantizer import as_compiled
from protoc.support.limits import Limits
from protoc.training.limits import TIME_MARGIN


@dataclass(frozen=True)
class Gauge:
    """The last four fields correct the back end's plans by what a real model turned out to cost."""

    limits: Limits
    backend: Backend
    # The RAM that the board leaves beside a sketch, and the deadline in cycles, if there are any.
    ram: int | None
    cycles: float | None
    extra_bytes: int = 0
    extra_ram: int = 0
    embedding_factor: float = 1.0
    search_factor: float = 1.0

    def plan(self, outline: Outline) -> Costs:
        costs = self.backend.plan(outline)
        embedding = self.embedding_factor * _embedding_cycles(costs, costs.encode_cycles)
        search = self.search_factor * costs.search_cycles_max
        return replace(
            costs,
            model_bytes=costs.model_bytes + self.extra_bytes,
            predict_ram_bytes=costs.predict_ram_bytes + self.extra_ram,
            deadline_cycles=costs.encode_cycles + embedding + search,
        )

    def measure(self, model: Model, rows: np.ndarray) -> tuple[Program, Costs]:
        """Quantize the model as `compile` will, and time it on these rows of readings."""
        program = as_compiled(model).program
        return program, self.backend.costs(program, rows)

    def load(self, planned: Costs) -> float:
        """The share of the budget or of the deadline that a plan takes, whichever is greater."""
        size, encoding = planned.model_bytes / max(self.limits.budget, 1), planned.encode_cycles
        if not self.cycles:
            return size
        spare = max(TIME_MARGIN * self.cycles - encoding, 1)
        return max(size, (planned.deadline_cycles - encoding) / spare)

    def has_ram_for(self, costs: Costs) -> bool:
        return self.ram is None or costs.needed_ram_bytes <= self.ram

    def accepts(self, real: Costs) -> bool:
        in_time = not self.cycles or real.deadline_cycles <= self.cycles
        return in_time and real.model_bytes <= self.limits.budget and self.has_ram_for(real)

    def corrected(self, outline: Outline, real: Costs) -> "Gauge":
        """A gauge that has learned from the `real` costs of a model with this outline."""
        planned = self.backend.plan(outline)
        more_bytes = real.model_bytes - planned.model_bytes
        more_ram = real.needed_ram_bytes - planned.needed_ram_bytes
        took, expected = (_embedding_cycles(one, planned.encode_cycles) for one in (real, planned))
        return replace(
            self,
            extra_bytes=more_bytes if real.model_bytes > self.limits.budget else self.extra_bytes,
            extra_ram=self.extra_ram if self.has_ram_for(real) else more_ram,
            embedding_factor=max(took / expected, 0.5),
            search_factor=real.search_cycles_max / planned.search_cycles_max,
        )


def _embedding_cycles(costs: Costs, encoding: float) -> float:
    """What the slowest row takes beside its encoding and its search."""
    return costs.deadline_cycles - costs.search_cycles_max - encoding
