"""The user's limits, as a recipe must meet them."""

from dataclasses import dataclass, replace

from protoc.training.costs import Costs


@dataclass(frozen=True)
class Plan:
    """What a model will cost on the chip, as far as is known before it is trained.

    `ram` counts the inputs. `search_cycles` are the search's and the vote's for the slowest row,
    and `mean_search_cycles` for a usual one.
    """

    bytes: int
    ram: int
    embed_cycles: float
    search_cycles: float
    mean_search_cycles: float

    @property
    def mean_cycles(self) -> float:
        return self.embed_cycles + self.mean_search_cycles


@dataclass(frozen=True)
class Room:
    """The most model bytes, RAM with the inputs, and cycles to encode and predict any row.

    The factors put the planned cycles right, once a model has been timed.
    """

    costs: Costs
    budget: int
    ram: int | None = None
    cycles: float | None = None
    embed_factor: float = 1.0
    search_factor: float = 1.0

    def holds(self, plan: Plan) -> bool:
        return self.load(plan) <= 1 and (self.ram is None or plan.ram <= self.ram)

    def load(self, plan: Plan) -> float:
        """The share that the plan takes of the bytes or of the cycles, whichever is greater."""
        size, encoding = plan.bytes / max(self.budget, 1), self.costs.encode_cycles
        if not self.cycles:
            return size
        return max(size, (self.slowest(plan) - encoding) / max(self.cycles - encoding, 1))

    def slowest(self, plan: Plan) -> float:
        embedding = self.embed_factor * plan.embed_cycles
        return self.costs.encode_cycles + embedding + self.search_factor * plan.search_cycles

    def timed(self, plan: Plan, slowest: float, search: float) -> "Room":
        """The room, given a model's cycles for its slowest row, and how many went on the search."""
        embedding = max(slowest - search - self.costs.encode_cycles, 0)
        return replace(
            self,
            embed_factor=max(embedding / plan.embed_cycles, 0.5),
            search_factor=search / plan.search_cycles,
        )
