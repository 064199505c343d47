"""Sizes a sum of trees: as many as fit, at a depth that suits the rows and the limits."""

import math
from dataclasses import replace

from protoc.backends import LayerOutline, Outline, TreesOutline
from protoc.training.parts.sizing.projection import ProjectionSizing
from protoc.training.parts.sizing.routed import depth_to_list, routed_outline
from protoc.training.parts.sizing.sizing import Sizing, most_that_fits
from protoc.training.recipe import Recipe

MOST_TREES, DEEPEST = 64, 8
# A first guess leaves at least this many rows for each leaf.
ROWS_PER_LEAF = 30
# One more level is worth about this many times the trees.
LEVEL_WORTH = 1.5
# The router's share of the budget, and the share of the time for trying prototypes.
ROUTER_SHARE, SEARCH_SHARE = 0.09, 0.22
# A router gains little from more than this many levels beyond those that can list every class.
SPARE_LEVELS = 6
# Small sets of images are warped by this much. Trees are too weak to learn from larger sets warped.
FIRST_WARP, WARP_BELOW_ROWS = 0.03, 20_000


class ForestSizing(Sizing):
    def outline(self, recipe: Recipe) -> Outline:
        trees = TreesOutline(recipe.trees, recipe.depth, recipe.coded_levels)
        layer = LayerOutline(self.rows.n_features, recipe.width, trees=trees)
        return routed_outline(self.rows, layer, recipe)

    def fill(self, recipe: Recipe) -> Recipe | None:
        """Levels in code save time and cost bytes. The most trees fit where the two balance."""
        recipe = self._settled(recipe)
        codings = range(recipe.depth + 1 if recipe.tried else 1)
        filled = (self._with_most_trees(replace(recipe, coded_levels=one)) for one in codings)
        best = max(filled, key=lambda one: one.trees)
        return best if best.trees else None

    def first_guess(self) -> Recipe | None:
        rows = self.rows
        usual = ProjectionSizing(rows, self.gauge, self.settings).distortions(Recipe())
        warp = FIRST_WARP if rows.side and len(rows) < WARP_BELOW_ROWS else 0.0
        noise = 0.0 if rows.side else round(usual.noise / 2, 2)
        width = min(2 * math.ceil(0.9 * math.log2(rows.n_classes) or 1), 16)
        start = replace(usual, width=width, noise=noise, warp=warp, relevance=0.0)
        if self.gauge.limits.is_timed:
            start = replace(start, tried=self._first_tried(start))
        deepest = min(max(int(math.log2(len(rows) / ROWS_PER_LEAF)), 2), DEEPEST)
        guesses = [self.fill(replace(start, depth=depth)) for depth in range(1, deepest + 1)]
        return max(filter(None, guesses), key=_worth, default=None) or self.fill(self.smallest())

    def smallest(self) -> Recipe:
        """One tree with a leaf for each class."""
        depth, is_timed = depth_to_list(self.rows.n_classes, 1), self.gauge.limits.is_timed
        least = Recipe(trees=1, depth=min(depth, DEEPEST), tried=int(is_timed), noise=0.05)
        return replace(self._settled(least), router_depth=depth * is_timed)

    def wanted_prototypes(self, recipe: Recipe) -> int:
        return self.rows.n_classes

    def is_full(self, recipe: Recipe) -> bool:
        """It is the trees that take up any difference in size."""
        return False

    def _first_tried(self, recipe: Recipe) -> int:
        def load(tried: int) -> float:
            shape = replace(self._settled(recipe), trees=1, depth=1, router_depth=1, tried=tried)
            return self.gauge.time_load(self.plan(shape))

        return max(int(SEARCH_SHARE / (load(5) - load(4))), 2)

    def _settled(self, recipe: Recipe) -> Recipe:
        n_classes = self.rows.n_classes
        tried = min(recipe.tried, n_classes)
        recipe = replace(recipe, embedding="trees", prototypes=n_classes, tried=tried)
        return self.settings.impose(
            replace(recipe, router_depth=tried and self._router_depth(tried))
        )

    def _router_depth(self, tried: int) -> int:
        least = depth_to_list(self.rows.n_classes, tried)
        if tried in (1, self.rows.n_classes):
            return least
        affordable = int(math.log2(ROUTER_SHARE * self.gauge.limits.budget / (2 + tried)))
        return min(max(affordable, least), least + SPARE_LEVELS)

    def _with_most_trees(self, recipe: Recipe) -> Recipe:
        counts = range(1, MOST_TREES + 1)
        most = most_that_fits(counts, lambda count: self.holds(replace(recipe, trees=count)))
        return replace(recipe, trees=most or 0)


def _worth(recipe: Recipe) -> float:
    return recipe.trees * LEVEL_WORTH**recipe.depth
