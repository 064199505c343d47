"""The user's limits, as a recipe must meet them."""

from dataclasses import dataclass

from protoc.training.costs import Costs
from protoc.training.recipe import Recipe


@dataclass(frozen=True)
class Room:
    """The most model bytes, RAM with the inputs, and mean cycles of a prediction, as planned."""

    costs: Costs
    budget: int
    ram: int | None = None
    cycles: float | None = None

    def holds(self, recipe: Recipe) -> bool:
        return self.load(recipe) <= 1 and (self.ram is None or self.costs.ram(recipe) <= self.ram)

    def load(self, recipe: Recipe) -> float:
        """The share that the recipe takes of the bytes or of the cycles, whichever is greater."""
        time = self.costs.cycles(recipe) / self.cycles if self.cycles else 0
        return max(self.costs.bytes(recipe) / max(self.budget, 1), time)
