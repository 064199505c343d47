"""Fits recipes to the limits, the data and the settings that the user has fixed."""

from dataclasses import replace

from protoc.training.methods.projected import Projected
from protoc.training.methods.protonn import costs
from protoc.training.methods.protonn.recipe import Recipe
from protoc.training.methods.protonn.ridge import DEFAULT_GAMMA
from protoc.training.room import Plan

MAX_CHOSEN_PROTOTYPES = 2000
# With a full Z, each prototype also takes two bytes of RAM.
MAX_RIDGE_PROTOTYPES = 400


class Shapes(Projected[Recipe]):
    """The part of the method that its guesses and its moves are built on."""

    def plan(self, recipe: Recipe) -> Plan:
        return costs.plan(recipe, self.room.costs)

    def fill(self, recipe: Recipe) -> Recipe | None:
        """`recipe` with as many of its prototypes as fit, or None if that is too few."""
        least = self.settings.prototypes or self.rows.n_classes
        return self.most_that_fit(self._settle(recipe), "prototypes", least)

    def smallest_for(self, solver: str) -> Recipe:
        least = Recipe(solver, 2, self.rows.n_classes, 1, bits_w=4, bits_b=4, noise=0.2)
        if solver == "alternating":
            least = replace(least, features=self.rows.n_features, bits_w=8, bits_b=7)
        if solver == "ridge":
            least = replace(least, gamma=DEFAULT_GAMMA, noise=0.0)
        return self._settle(least)

    def ample_prototypes(self, solver: str) -> int:
        """As many as the rows are likely to need."""
        n_rows, n_classes = len(self.rows), self.rows.n_classes
        if solver == "ridge":
            return max(min(n_rows, 200), n_classes)
        # Windows overlap, so they are far fewer examples than rows.
        most = 16 if self.rows.are_selected else 90
        return max(min(n_rows // 8, most * n_classes), min(8 * n_classes, n_rows // 2), n_classes)

    def wanted_prototypes(self, recipe: Recipe) -> int:
        return self.ample_prototypes(recipe.solver)

    def _settle(self, recipe: Recipe) -> Recipe:
        """`recipe` with what the user has fixed, and within what the data allows."""
        if self.room.cycles and recipe.solver == "joint":
            recipe = replace(recipe, neighbors=1)
        most = MAX_RIDGE_PROTOTYPES if recipe.solver == "ridge" else MAX_CHOSEN_PROTOTYPES
        prototypes = max(min(recipe.prototypes, len(self.rows), most), self.rows.n_classes)
        recipe = self.settings.impose(replace(recipe, prototypes=prototypes))
        return replace(
            recipe,
            features=min(max(recipe.features, 1), self.rows.n_features),
            bits_b=recipe.bits_b if recipe.density_b == 1 else 7,
        )
