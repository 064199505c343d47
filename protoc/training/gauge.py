"""Asks the back end what a model costs, and compares that with the limits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from protoc.backends import Backend, Costs, Outline
from protoc.model.model import Model
from protoc.program import Program
from protoc.program.decision import PLAIN, Decision
from protoc.quantizer import as_compiled
from protoc.support.limits import Limits
from protoc.training.limits import TIME_MARGIN


@dataclass(frozen=True)
class Gauge:
    """The last five fields correct the back end's plans by what a real model turned out to cost."""

    limits: Limits
    backend: Backend
    # The RAM that the board leaves beside a sketch, and the deadline in cycles, if there are any.
    ram: int | None
    cycles: float | None
    # What `compile` will add to the model, and the limits must allow for.
    decision: Decision = PLAIN
    extra_cycles: int = 0
    extra_bytes: int = 0
    extra_ram: int = 0
    embedding_factor: float = 1.0
    search_factor: float = 1.0

    def plan(self, outline: Outline) -> Costs:
        costs = self.backend.plan(replace(outline, decision=self.decision))
        embedding = self.embedding_factor * _embedding_cycles(costs, costs.encode_cycles)
        search = self.search_factor * costs.search_cycles_max
        return replace(
            costs,
            model_bytes=costs.model_bytes + self.extra_bytes,
            predict_ram_bytes=costs.predict_ram_bytes + self.extra_ram,
            cycles_bound=costs.cycles_bound + self.extra_cycles,
            deadline_cycles=costs.encode_cycles + embedding + search,
        )

    def measure(self, model: Model, rows: np.ndarray) -> tuple[Program, Costs]:
        """Quantize the model as `compile` will, and time it on these rows of readings."""
        program = as_compiled(model).program
        return program, self.backend.costs(replace(program, decision=self.decision), rows)

    def load(self, planned: Costs) -> float:
        """The share of the budget or of the time that a plan takes, whichever is greater."""
        return max(planned.model_bytes / max(self.limits.budget, 1), self.time_load(planned))

    def time_load(self, planned: Costs) -> float:
        encoding, most = planned.encode_cycles, self.limits.max_cycles or math.inf
        spare = max(TIME_MARGIN * (self.cycles or math.inf) - encoding, 1)
        return max(planned.cycles_bound / most, (planned.deadline_cycles - encoding) / spare)

    def can_learn_in(self, width: int) -> bool:
        """Whether the EEPROM holds all the slots, for an embedding of that width."""
        learning = self.decision.learning
        return not learning or learning.pages(width) > learning.slots

    def has_ram_for(self, costs: Costs) -> bool:
        return self.ram is None or costs.needed_ram_bytes <= self.ram

    def accepts(self, real: Costs) -> bool:
        in_time = not self.cycles or real.deadline_cycles <= self.cycles
        in_time &= real.cycles_bound <= (self.limits.max_cycles or math.inf)
        return in_time and real.model_bytes <= self.limits.budget and self.has_ram_for(real)

    def corrected(self, outline: Outline, real: Costs) -> "Gauge":
        """A gauge that has learned from the `real` costs of a model with this outline."""
        planned = self.backend.plan(replace(outline, decision=self.decision))
        more_bytes = real.model_bytes - planned.model_bytes
        more_ram = real.needed_ram_bytes - planned.needed_ram_bytes
        took, expected = (_embedding_cycles(one, planned.encode_cycles) for one in (real, planned))
        return replace(
            self,
            extra_cycles=real.cycles_bound - planned.cycles_bound,
            extra_bytes=more_bytes if real.model_bytes > self.limits.budget else self.extra_bytes,
            extra_ram=self.extra_ram if self.has_ram_for(real) else more_ram,
            embedding_factor=max(took / expected, 0.5),
            search_factor=real.search_cycles_max / planned.search_cycles_max,
        )


def _embedding_cycles(costs: Costs, encoding: float) -> float:
    """What the slowest row takes beside its encoding and its search."""
    return costs.deadline_cycles - costs.search_cycles_max - encoding
