"""Sizes the models that are made for speed: their embedding, and under a time limit their router.

The router takes what the rest leaves. Its lists are as long as the time allows, and its tree as
deep as the bytes allow.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

from protoc.backends import LayerOutline, Outline, TreesOutline
from protoc.model.trees import MAX_DEPTH
from protoc.program.ops import BYTE_TOP
from protoc.program.validate import MAX_ROUTED_WIDTH, MAX_WIDTH
from protoc.training.parts.embeddings.projection import layer_outline
from protoc.training.parts.rows import Rows
from protoc.training.parts.sizing.projection import ProjectionSizing
from protoc.training.parts.sizing.sizing import MAX_CHOSEN_PROTOTYPES, Sizing, most_that_fits
from protoc.training.recipe import Recipe

# A list names each of up to this many prototypes in one byte.
BYTE_PROTOTYPES = 256
# In a first guess, the share of the budget for the prototypes, and of the time for a projection.
PROTOTYPE_SHARE, PROJECTION_SHARE = 0.45, 0.4
# A first guess is narrowed until it has the time to try this many prototypes.
FEWEST_TRIED = 3
# Trying more than this share of the prototypes gains nothing, unless they are very few.
TRIED_SHARE, FEW_PROTOTYPES = 0.25, 16
# A router has no use for more leaves than it takes to list each prototype this often.
MOST_LISTINGS = 48
# The levels of a router that are planned as code. They are few nodes, and save the most for a byte.
CODED_LEVELS = 3


def routed_outline(rows: Rows, layer: LayerOutline, recipe: Recipe, coded: int = 0) -> Outline:
    """At least `coded` levels of the router are code."""
    depth = recipe.router_depth
    outline = Outline(rows.inputs, (layer,), recipe.prototypes, rows.n_classes)
    if not recipe.tried:
        return outline
    router = TreesOutline(1, depth, max(min(depth // 2, CODED_LEVELS), coded))
    return replace(outline, neighbors=1, router=router, tried=recipe.tried)


def depth_to_list(count: int, tried: int) -> int:
    """That of the smallest router that can list so many prototypes."""
    return max(math.ceil(math.log2(count / tried)), 1)


@dataclass(frozen=True, eq=False)
class RoutedSizing(Sizing):
    """For many prototypes, behind no embedding or behind a projection."""

    embedding: str

    def outline(self, recipe: Recipe) -> Outline:
        gains = LayerOutline(self.rows.n_features, recipe.width, only_gains=True)
        layer = gains if self.embedding == "none" else layer_outline(self.rows, recipe)
        return routed_outline(self.rows, layer, recipe, recipe.coded_levels)

    def fill(self, recipe: Recipe) -> Recipe | None:
        recipe, least = self._settled(recipe), self.settings.prototypes or self.rows.n_classes
        if not self.gauge.limits.is_timed:
            return self.with_prototypes_that_fit(recipe, least)
        while not (routed := self._with_router(recipe)) and recipe.prototypes > least:
            recipe = replace(recipe, prototypes=max(int(0.8 * recipe.prototypes), least))
        return routed

    def first_guess(self) -> Recipe | None:
        return self._first_guess

    def smallest(self) -> Recipe:
        least = self._settled(Recipe(width=2, features=2, bits_w=4, noise=0.2))
        tried = int(self.gauge.limits.is_timed)
        return replace(least, tried=tried, router_depth=tried * depth_to_list(least.prototypes, 1))

    def wanted_prototypes(self, recipe: Recipe) -> int:
        wanted = self._plain.wanted_prototypes(recipe)
        if not self.gauge.limits.is_timed:
            return wanted
        affordable = int(PROTOTYPE_SHARE * self.gauge.limits.budget / (recipe.width + 1))
        return min(wanted, affordable, max(BYTE_PROTOTYPES, 4 * self.rows.n_classes))

    def is_full(self, recipe: Recipe) -> bool:
        """It is the router that takes up any difference in size, if there is one."""
        return not recipe.tried and super().is_full(recipe)

    @cached_property
    def _plain(self) -> ProjectionSizing:
        """Knows how to start a projection, and how much to distort the rows."""
        limits = replace(self.gauge.limits, max_ms=None, max_cycles=None)
        gauge = replace(self.gauge, limits=limits, cycles=None)
        return ProjectionSizing(self.rows, gauge, replace(self.settings, bits_b=7))

    @cached_property
    def _first_guess(self) -> Recipe | None:
        """The embedding shrinks until it leaves enough for the search."""
        size, last = float(self.gauge.limits.budget), None
        while size > 8:
            recipe, size = self._settled(self._plain.recipe_for(size)), 0.8 * size
            recipe = replace(recipe, prototypes=self.wanted_prototypes(recipe))
            if self.embedding == "none":  # Its gains learn which features matter.
                recipe = replace(recipe, relevance=0.0)
            is_worth_filling = recipe != last and self._is_light(last := recipe)
            if is_worth_filling and (filled := self.fill(recipe)) and self._is_roomy(filled):
                return filled
        return self.fill(self.smallest())

    def _is_light(self, recipe: Recipe) -> bool:
        """Whether the embedding leaves time for a few prototypes, and a projection for many."""
        if not self.gauge.limits.is_timed:
            return True
        bare = replace(recipe, router_depth=1)
        if self.embedding == "none":
            return self._is_in_time(bare, min(FEWEST_TRIED, recipe.prototypes))
        return self._is_in_time(replace(bare, time_share=PROJECTION_SHARE), 1)

    def _is_roomy(self, recipe: Recipe) -> bool:
        if recipe.tried:
            return recipe.tried >= min(FEWEST_TRIED, recipe.prototypes)
        return recipe.prototypes >= 2 * self.rows.n_classes or not self.is_full(recipe)

    def _settled(self, recipe: Recipe) -> Recipe:
        rows = self.rows
        widest = MAX_ROUTED_WIDTH if self.gauge.limits.is_timed else MAX_WIDTH
        count = max(min(recipe.prototypes, len(rows), MAX_CHOSEN_PROTOTYPES), rows.n_classes)
        recipe = replace(recipe, embedding=self.embedding, prototypes=count, bits_b=7)
        recipe = self.settings.impose(replace(recipe, width=min(recipe.width, widest)))
        if self.embedding == "none":
            return replace(recipe, width=min(recipe.width, rows.n_features), features=0, bits_w=8)
        return replace(recipe, features=min(max(recipe.features, 1), rows.n_features))

    def _with_router(self, recipe: Recipe) -> Recipe | None:
        """The deepest router that fits, if its leaves can list every prototype."""
        count, found = recipe.prototypes, None
        most = min(max(int(TRIED_SHARE * count), FEW_PROTOTYPES), count, BYTE_TOP)
        recipe = replace(recipe, router_depth=1, coded_levels=0)
        tried = most_that_fits(range(1, most + 1), partial(self._is_in_time, recipe))
        for depth in range(1, MAX_DEPTH + 1):
            recipe = replace(recipe, router_depth=depth)
            while tried and not self._is_in_time(recipe, tried):
                tried -= 1
            if not tried or not self.holds(routed := replace(recipe, tried=tried)):
                break
            found = routed if depth >= depth_to_list(count, tried) else found
            if tried == count or depth >= depth_to_list(MOST_LISTINGS * count, tried):
                break
        return found and self._with_more_code(found, most)

    def _with_more_code(self, recipe: Recipe, most: int) -> Recipe:
        """Spare bytes can turn more levels into code, which may leave time for one more row."""
        longer = replace(recipe, tried=min(recipe.tried + 1, most))
        codings = (replace(longer, coded_levels=one) for one in range(recipe.router_depth + 1))
        return next(filter(self.holds, codings), recipe)

    def _is_in_time(self, recipe: Recipe, tried: int) -> bool:
        return self.gauge.time_load(self.plan(replace(recipe, tried=tried))) <= recipe.time_share
