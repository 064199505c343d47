"""The user's limits, as a recipe must meet them."""

from dataclasses import dataclass, replace

from protoc.training.costs import Costs
from protoc.training.recipe import Recipe

# The share of each prototype that the search reads for its slowest row.
SLOWEST_READ = 0.6


@dataclass(frozen=True)
class Room:
    """The most model bytes, RAM with the inputs, and cycles to encode and predict any row.

    The factors put the planned cycles right, once a model has been timed.
    """

    costs: Costs
    budget: int
    ram: int | None = None
    cycles: float | None = None
    projection_factor: float = 1.0
    search_factor: float = 1.0

    def holds(self, recipe: Recipe) -> bool:
        return self.load(recipe) <= 1 and (self.ram is None or self.costs.ram(recipe) <= self.ram)

    def load(self, recipe: Recipe) -> float:
        """The share that the recipe takes of the bytes or of the cycles, whichever is greater."""
        size, encoding = self.costs.bytes(recipe) / max(self.budget, 1), self.costs.encode_cycles
        if not self.cycles:
            return size
        return max(size, (self.slowest(recipe) - encoding) / max(self.cycles - encoding, 1))

    def slowest(self, recipe: Recipe) -> float:
        projection = self.projection_factor * self.costs.projection_cycles(recipe)
        search = self.search_factor * self.costs.search_cycles(recipe, SLOWEST_READ)
        return self.costs.encode_cycles + projection + search

    def timed(self, recipe: Recipe, slowest: float, search: float) -> "Room":
        """The room, given a model's cycles for its slowest row, and how many went on the search."""
        projection = max(slowest - search - self.costs.encode_cycles, 0)
        return replace(
            self,
            projection_factor=max(projection / self.costs.projection_cycles(recipe), 0.5),
            search_factor=search / self.costs.search_cycles(recipe, SLOWEST_READ),
        )
