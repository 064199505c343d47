"""The settings of one kNN fit, and what its model will cost."""

from dataclasses import dataclass, replace

from protoc.training.costs import Costs
from protoc.training.methods.protonn import costs as protonn_costs
from protoc.training.methods.protonn.recipe import Recipe as ProtoNNRecipe
from protoc.training.parts.condensing.condense import NOISE, STEPS
from protoc.training.room import Plan

ROW_NUMBER_BYTES, MAX_NUMBERED_ROWS = 2, 2**16
# Each voter is kept in order and weighed, and loosens the bound by which the search leaves a row.
VOTER_CYCLES, VOTER_SLOWDOWN = 250, 0.15


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/training.md explains each setting. With as many `prototypes` as rows, all are kept."""

    width: int
    prototypes: int
    features: int
    bits_w: int = 8
    bits_b: int = 7
    neighbors: int = 5
    vote: str = "inverse"
    relevance: float = 0.0
    condense: str = "refine"
    noise: float = NOISE
    steps: int = STEPS
    row_numbers: bool = False

    @property
    def on_chip(self) -> ProtoNNRecipe:
        """A ProtoNN with the same tables."""
        sizes = self.width, self.prototypes, self.features, self.bits_w, self.bits_b
        return ProtoNNRecipe("joint", *sizes, neighbors=self.neighbors)


def plan(recipe: Recipe, costs: Costs) -> Plan:
    tables = protonn_costs.plan(recipe.on_chip, costs)
    # A Gaussian vote among refined prototypes is so sharp that the quantizer hears only a few.
    is_sharp = recipe.vote == "gaussian" and not recipe.row_numbers
    voters = min(recipe.neighbors, 3) if is_sharp else recipe.neighbors
    slowest, usual = (
        cycles * voters**VOTER_SLOWDOWN + VOTER_CYCLES * (voters - 1)
        for cycles in (tables.search_cycles, tables.mean_search_cycles)
    )
    size = tables.bytes + ROW_NUMBER_BYTES * recipe.prototypes * recipe.row_numbers
    return replace(tables, bytes=size, search_cycles=slowest, mean_search_cycles=usual)
