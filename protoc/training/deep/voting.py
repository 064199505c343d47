"""Shares the room between a network and the many prototypes that vote behind it."""

from dataclasses import replace
from typing import TypeVar

from protoc.program.size import PLANNED_VOTERS
from protoc.training.changes import Move, Space, Span, times
from protoc.training.deep.method import Embedded
from protoc.training.deep.recipe import PrototypesRecipe
from protoc.training.deep.sizing import Table

P = TypeVar("P", bound=PrototypesRecipe)

# A network draws each class into a few clumps, so it deserves most of the room.
PER_CLASS, PROTOTYPE_SHARE = 4, 0.15
# A projection leaves the work to the prototypes.
LINEAR_PER_CLASS, PROJECTION_SHARE = 90, 0.55


class Voting(Embedded[P]):
    sizes = (*Embedded.sizes, "prototypes")

    def table(self, recipe: P) -> Table:
        voters = min(recipe.neighbors or PLANNED_VOTERS, recipe.prototypes)
        return Table(recipe.prototypes, neighbors=voters)

    def start(self, recipe: P) -> P:
        n_rows, n_classes = len(self.rows), self.rows.n_classes
        wanted = min(LINEAR_PER_CLASS * n_classes, 2000)
        if recipe.embedding != "linear":
            affordable = PROTOTYPE_SHARE * self.room.budget / recipe.width
            wanted = min(PER_CLASS * n_classes, int(affordable))
        return replace(recipe, prototypes=max(min(wanted, n_rows), n_classes))

    def fewest_prototypes(self, recipe: P) -> P:
        return replace(recipe, prototypes=self.settings.prototypes or self.rows.n_classes)

    def sketch(self, recipe: P) -> P | None:
        return self.scaled(self._with_prototypes_that_fit(recipe))

    def fill(self, recipe: P) -> P | None:
        return super().fill(self._with_prototypes_that_fit(self.settings.impose(recipe)))

    def is_balanced(self, recipe: P) -> bool:
        if recipe.layers:
            return super().is_balanced(recipe)
        least = replace(recipe, prototypes=self.rows.n_classes)
        return self.room.load(self.plan(least)) <= PROJECTION_SHARE

    def describe(self, recipe: P) -> str:
        return f"{super().describe(recipe)}, {recipe.prototypes:,} prototypes"

    def moves(self, recipe: P) -> list[Move]:
        most, least = len(self.rows), self.rows.n_classes
        prototypes = (times("prototypes", 2, least, most), times("prototypes", 0.4, least, most))
        return [*super().moves(recipe), prototypes]

    def space(self, start: P) -> Space:
        least = self.rows.n_classes
        most = max(min(3 * start.prototypes, len(self.rows)), least)
        return {"prototypes": Span(least, most, log=True)} | super().space(start)

    def _with_prototypes_that_fit(self, recipe: P) -> P:
        if self.holds(self.narrowest(recipe)):
            return recipe
        fewest = self.fewest_prototypes(recipe)
        return self.most_that_fit(self.narrowest(recipe), "prototypes", fewest.prototypes) or fewest
