"""Shares the room between a network and the many prototypes that vote behind it."""

from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from protoc.backends.portable.size import PLANNED_VOTERS
from protoc.training.methods.deep.method import Embedded
from protoc.training.methods.deep.recipe import PrototypesRecipe
from protoc.training.methods.deep.sizing import Table
from protoc.training.search.changes import Change, Move, Space, Span, times

P = TypeVar("P", bound=PrototypesRecipe)

# A network draws each class into a few clumps, so it deserves most of the room.
PROTOTYPE_SHARE = 0.3
# Width is given up for more prototypes, but only down to this.
NARROW = 16
# A projection leaves the work to the prototypes.
LINEAR_PER_CLASS, LINEAR_MOST, PROJECTION_SHARE = 90, 2000, 0.7


class Voting(Embedded[P]):
    sizes: ClassVar[tuple[str, ...]] = (*Embedded.sizes, "prototypes")
    # The prototypes that a class needs behind a network.
    per_class: ClassVar[int]

    def table(self, recipe: P) -> Table:
        voters = min(recipe.neighbors or PLANNED_VOTERS, recipe.prototypes)
        return Table(recipe.prototypes, neighbors=voters)

    def start(self, recipe: P) -> P:
        count = min(self.wanted, self.affordable(recipe))
        return replace(recipe, prototypes=max(count, self.rows.n_classes))

    @property
    def wanted(self) -> int:
        count = self.per_class * self.rows.n_classes
        if self.embedding == "linear":
            count = min(LINEAR_PER_CLASS * self.rows.n_classes, LINEAR_MOST)
        return self.settings.prototypes or min(count, len(self.rows))

    def affordable(self, recipe: P) -> int:
        """The prototypes that their share of the budget holds."""
        share = 1 if self.embedding == "linear" else PROTOTYPE_SHARE
        bits = self.table(recipe).bits
        return int(share * self.room.budget / (recipe.width * (1 if bits == 7 else bits / 8)))

    def smallest(self) -> P:
        return replace(super().smallest(), prototypes=self._fewest)

    def scaled(self, recipe: P) -> P | None:
        """Prototypes are given up only if not even the narrowest network fits beside them."""
        if self.holds(least := self.narrowest(recipe)):
            return super().scaled(recipe)
        fewer = self.most_that_fit(least, "prototypes", self._fewest)
        return fewer and super().scaled(fewer)

    def changed(self, recipe: P, change: Change) -> P | None:
        """Behind a projection that they crowd, prototypes take or give up the difference."""
        is_full = not self.holds(replace(recipe, prototypes=recipe.prototypes + 1))

        def refilling(recipe: P, method: Any) -> dict[str, Any]:
            changes = change(recipe, method)
            return changes and {"prototypes": max(self.wanted, recipe.prototypes)} | changes

        refills = is_full and not recipe.layers and not self.settings.prototypes
        return super().changed(recipe, refilling if refills else change)

    def is_balanced(self, recipe: P) -> bool:
        if recipe.layers:
            has_enough = recipe.prototypes >= 0.75 * self.wanted or recipe.width <= NARROW
            return has_enough and super().is_balanced(recipe)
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

    @property
    def _fewest(self) -> int:
        return self.settings.prototypes or self.rows.n_classes
