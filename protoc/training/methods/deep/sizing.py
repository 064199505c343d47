"""Finds the largest network that the limits allow."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from protoc.backends.avr import footprint, planning
from protoc.backends.portable.size import planned_bytes
from protoc.model.layers import Layer, UnitLength
from protoc.model.patches import Patches
from protoc.training.costs import Costs, search_cycles
from protoc.training.methods.deep import architecture
from protoc.training.methods.deep.architecture import Stage
from protoc.training.methods.deep.recipe import Recipe
from protoc.training.methods.method import Method
from protoc.training.room import Plan

R = TypeVar("R", bound=Recipe)

# With no --max-ms, a network grows only while it answers in about a tenth of a second at 16 MHz.
USUAL_CYCLES = 1_500_000
LEAST_SIZE = 2
# The slowest row has this many times as many inputs other than zero as a usual one.
BUSIEST = 2.0


class Table(NamedTuple):
    """The prototypes that follow a network."""

    rows: int
    bits: int = 7
    neighbors: int = 1
    unit_length: bool = False


class Sizing(Method[R]):
    def table(self, recipe: R) -> Table:
        return Table(self.rows.n_classes)

    def stages(self, recipe: R) -> tuple[Stage, ...]:
        shape = self.rows.shape or (1, 1, self.rows.n_features)
        sizes = (*recipe.layers, recipe.width)
        return architecture.stages(shape, self.windows(recipe), sizes, recipe.bits_w, recipe.pooled)

    def windows(self, recipe: R) -> list[Patches]:
        if recipe.embedding != "conv" or not self.rows.shape:
            return []
        return architecture.windows(self.rows.shape, recipe.stride)

    def plan(self, recipe: R) -> Plan:
        return _plan(self.stages(recipe), self.table(recipe), self.room.costs)

    def fill(self, recipe: R) -> R | None:
        scaled = self.scaled(self.settings.impose(recipe))
        return scaled and self.widened(scaled)

    def narrowest(self, recipe: R) -> R:
        return replace(recipe, layers=(min(LEAST_SIZE, recipe.hidden),) * len(self._shares(recipe)))

    def scaled(self, recipe: R) -> R | None:
        """`recipe` with hidden layers that keep their proportions, as large as fit."""
        if not self.holds(least := self.narrowest(recipe)):
            return None

        def with_widest(size: int) -> R:
            sizes = (round(share * size / 2) * 2 for share in self._shares(recipe))
            return replace(recipe, layers=tuple(max(size, LEAST_SIZE) for size in sizes))

        return self._largest(least, with_widest, recipe.hidden)

    def widened(self, recipe: R) -> R:
        """Each layer in turn takes what is left: a dense one bytes, the others cycles and RAM."""
        for index in reversed(range(len(recipe.layers))):
            is_dense = index >= len(self.windows(recipe))
            most = recipe.hidden if is_dense else min(3 * recipe.layers[index] // 2, recipe.hidden)

            def with_size(size: int, at: int = index, base: R = recipe) -> R:
                return replace(base, layers=(*base.layers[:at], size, *base.layers[at + 1 :]))

            recipe = self._largest(recipe, with_size, most)
        return recipe

    def _shares(self, recipe: R) -> list[float]:
        """The hidden layers' proportions. Channels grow as places become fewer."""
        if recipe.embedding != "conv":
            return [1.0] * architecture.MLP_LAYERS * (recipe.embedding == "mlp")
        depth = len(self.windows(recipe))
        if recipe.is_few_shot:
            # A dense layer would learn the training classes themselves, so there is none.
            return [3.0 ** -min(back, 2) for back in reversed(range(depth))]
        return [0.5 ** min(back, 3) for back in reversed(range(depth + 1))]

    def _largest(self, fallback: R, of_size: Callable[[int], R], most: int) -> R:
        def is_too_large(size: int) -> bool:
            plan = self.plan(of_size(size))
            # A long search is the user's choice, and no reason to starve the network.
            network = replace(plan, search_cycles=0)
            is_slow = not self.room.cycles and self.room.slowest(network) > USUAL_CYCLES
            return is_slow or not self.room.holds(plan)

        sizes = range(LEAST_SIZE, most + 1, 2)
        fitting = bisect_left(sizes, True, key=is_too_large)
        largest = of_size(sizes[fitting - 1]) if fitting else fallback
        return max(fallback, largest, key=lambda recipe: sum(recipe.layers))


@lru_cache(maxsize=4096)
def _plan(stages: tuple[Stage, ...], table: Table, costs: Costs) -> Plan:
    width = stages[-1].outputs
    slowest, usual = search_cycles(table.rows, width, table.bits)
    layers: list[Layer] = [layer for stage in stages for layer in stage.layers()]
    layers += [UnitLength()] * table.unit_length
    if len(layers) == 1:
        size = planned_bytes(
            weight_bytes=costs.n_features * -(-width * stages[0].bits // 8),
            width=width,
            prototypes=table.rows,
            prototype_bits=table.bits,
            classes=costs.n_classes,
            scaling_bytes=costs.scaling_bytes,
        )
        projection = costs.projection_cycles(width, costs.n_features)
        return Plan(
            size, costs.projection_ram(width) + 4 * table.neighbors, projection, slowest, usual
        )

    planned = planning.plan(
        layers,
        prototypes=table.rows,
        classes=costs.n_classes,
        prototype_bits=table.bits,
        neighbors=table.neighbors,
        busy_inputs=min(BUSIEST * costs.busy, 1),
    )
    ram = costs.n_features + planned.ram_bytes - footprint.FRAME_BYTES
    embedding = max(planned.cycles - usual, 1)
    return Plan(planned.model_bytes + costs.scaling_bytes, ram, embedding, slowest, usual)
