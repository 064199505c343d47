"""LMNN, as training sees it: kNN in a learned metric."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from protoc.model.layers import Linear
from protoc.support.errors import InputError
from protoc.training.methods.knn import recipe as knn
from protoc.training.methods.knn.method import Neighbors
from protoc.training.methods.knn.solver import used_features
from protoc.training.methods.lmnn import learn
from protoc.training.methods.lmnn.axes import USUAL, Learning, axes_work, lmnn_axes
from protoc.training.parts.rows import Rows
from protoc.training.room import Plan
from protoc.training.search.changes import Move, Space, Span, plus, times, to

MAX_ROWS = 20_000
# The share of the room that class metrics may take before a trial of them is wasted.
METRICS_SHARE = 0.6


@dataclass(frozen=True, kw_only=True)
class Recipe(knn.Recipe):
    metric: str = "shared"
    targets: int = learn.TARGETS
    push: float = learn.PUSH
    passes: int = learn.PASSES


class LMNN(Neighbors[Recipe]):
    name, title, recipe_type = "lmnn", "LMNN", Recipe

    def check(self) -> None:
        super().check()
        if self.settings.metric == "class" and (self.settings.bits_b or 7) < 7:
            raise InputError("Class metrics need points in bytes. Leave out --bits-b or --metric.")

    def plan(self, recipe: Recipe) -> Plan:
        shared, width = super().plan(recipe), recipe.width
        if recipe.metric == "shared":
            return shared
        # Each class has a layer of its own, and its points are scanned with no tree.
        n_classes, passes = self.rows.n_classes, math.ceil((width + 1) / 7)
        cycles = n_classes * (9.3 * width**2 + 65 * width + 150 * passes + 450)
        return replace(
            shared,
            bytes=shared.bytes + n_classes * (width**2 + 5 * width + 6 * passes + 14) + 4 * width,
            ram=shared.ram + 4 * width,
            search_cycles=shared.search_cycles + cycles,
            mean_search_cycles=shared.search_cycles + cycles,
        )

    def _settled(self, recipe: Recipe) -> Recipe:
        recipe = super()._settled(recipe)
        return replace(recipe, bits_b=7) if recipe.metric == "class" else recipe

    def first_guess(self) -> Recipe | None:
        recipe = super().first_guess()
        while recipe and recipe.metric == "class" and self.projection_load(recipe) > METRICS_SHARE:
            narrower = (
                self.changed(recipe, to(width=recipe.width - 1)) if recipe.width > 2 else None
            )
            if not narrower or self.is_whole(recipe):
                break
            recipe = narrower
        return recipe

    def work(self, rows: Rows, recipe: Recipe) -> float:
        how = self._learning(rows, recipe)
        work = super().work(rows, recipe) + axes_work(rows, recipe.width, recipe.relevance, how)
        if recipe.metric == "class" and self._metrics_key(rows, recipe) not in rows.memo:
            work += learn.learning_work(min(len(rows), MAX_ROWS), recipe.width, recipe.targets, 2)
        return work

    def projection(self, rows: Rows, recipe: Recipe) -> torch.Tensor:
        return lmnn_axes(rows, recipe.width, recipe.relevance, self._learning(rows, recipe))

    def metrics(self, rows: Rows, recipe: Recipe, layer: Linear) -> np.ndarray | None:
        if recipe.metric == "shared":
            return None
        if (key := self._metrics_key(rows, recipe)) not in rows.memo:
            chosen = rows.draw(MAX_ROWS)
            problem = layer(rows.levels[chosen]), rows.classes[chosen], rows.n_classes
            rows.memo[key] = learn.class_metrics(*problem, targets=recipe.targets, push=recipe.push)
        return rows.memo[key]

    def describe(self, recipe: Recipe) -> str:
        return super().describe(recipe) + ", a metric for each class" * (recipe.metric == "class")

    def moves(self, recipe: Recipe) -> list[Move]:
        per_class = replace(recipe, metric="class")
        is_affordable = self.projection_load(per_class) <= METRICS_SHARE
        metric: list[Move] = [(to(metric="class"),)] if is_affordable else []
        if not self.is_whole(recipe):
            return [*metric, (times("targets", 2.5, 1, 20),), *super().moves(recipe)]
        relevance: list[Move] = [] if self.rows.alike else [(plus("relevance", 0.5, 1),)]
        return [*relevance, *super().moves(recipe), *metric]

    def space(self, start: Recipe) -> Space:
        learning: Space = {
            "targets": (2, 3, 5, 8),
            "push": Span(0.1, 2, log=True),
            "passes": (1, 4),
        }
        return {"metric": ("shared", "class")} | super().space(start) | learning

    def _learning(self, rows: Rows, recipe: Recipe) -> Learning:
        """Targets should lie about as far apart as the points that are stored, or nearer."""
        most_rows = MAX_ROWS if self.is_whole(recipe) else USUAL.most_rows
        features = None
        if recipe.features < rows.n_features:
            features = tuple(used_features(rows, recipe).nonzero()[:, 0].tolist())
        settings = recipe.targets, recipe.push, recipe.passes
        return Learning(*settings, min(most_rows, len(rows)), features)

    def _metrics_key(self, rows: Rows, recipe: Recipe) -> tuple:
        return recipe.width, recipe.bits_w, recipe.relevance, self._learning(rows, recipe)
