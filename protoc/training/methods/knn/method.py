"""kNN, as training sees it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np
import torch

from protoc.backends.portable.size import PLANNED_VOTERS
from protoc.model.layers import Linear
from protoc.program.ops import BYTE_TOP
from protoc.program.validate import MAX_PROTOTYPES, MAX_WIDTH
from protoc.support.errors import InputError
from protoc.training.methods import projected
from protoc.training.methods.knn.recipe import MAX_NUMBERED_ROWS, Recipe, plan
from protoc.training.methods.knn.solver import (
    fit_neighbors,
    layer_of,
    neighbors_work,
    used_features,
)
from protoc.training.methods.protonn.method import ProtoNN
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.rows import Rows
from protoc.training.room import Plan
from protoc.training.search.changes import Change, Move, Space, Span, plus, times, to
from protoc.training.search.climb import LARGE_BUDGET
from protoc.training.settings import Settings

MAX_CONDENSED = 2000
NEIGHBORS = (1, 3, 5, 9, 15, 25, 41)
VOTES = ("plain", "inverse", "gaussian")
MIN_STEPS, TIMING_STEPS, LONGER = 300, 400, 3

K = TypeVar("K", bound=Recipe)


class Neighbors(projected.Projected[K]):
    """A vote among stored rows, in a projection that a subclass may learn."""

    sizes = ("width", "prototypes", "features", "bits_w", "bits_b")

    def check(self) -> None:
        if (self.settings.neighbors or 0) > BYTE_TOP:
            raise InputError(f"The chip can count {BYTE_TOP} --neighbors at most. Give fewer.")

    def plan(self, recipe: K) -> Plan:
        return plan(recipe, self.room.costs)

    def is_whole(self, recipe: K) -> bool:
        return recipe.prototypes >= len(self.rows)

    def wanted_prototypes(self, recipe: K) -> int:
        return len(self.rows)

    def fill(self, recipe: K) -> K | None:
        """`recipe` with all the rows if it asks for them and they fit, else with what does fit."""
        rows, recipe = self.rows, self._settled(recipe)
        can_number = len(rows) <= MAX_NUMBERED_ROWS
        # Class weights act through condensing alone.
        may_be_whole = self.settings.prototypes or not np.ptp(rows.class_weights)
        if self.is_whole(recipe) and may_be_whole and len(rows) <= MAX_PROTOTYPES:
            wholes = (replace(recipe, row_numbers=numbered) for numbered in (can_number, False))
            if whole := next(filter(self.holds, wholes), None):
                return whole
        if not self.settings.prototypes:
            most = max(min(len(rows) // 2, MAX_CONDENSED), rows.n_classes)
            recipe = replace(recipe, prototypes=min(recipe.prototypes, most))
        recipe = replace(recipe, row_numbers=can_number and recipe.condense == "select")
        least = recipe.prototypes if self.settings.prototypes else rows.n_classes
        return self.most_that_fit(recipe, "prototypes", least)

    def first_guess(self) -> K | None:
        """All the rows in all their dimensions or, failing that, the shape of a ProtoNN."""
        rows = self.rows
        whole = self.fill(self._recipe(width=MAX_WIDTH, features=rows.n_features))
        if whole and self.is_whole(whole):
            return whole
        fixed = {name: getattr(self.settings, name) for name in self.sizes}
        shape = ProtoNN(rows, self.room, Settings(**fixed)).first_guess()
        sizes = {name: getattr(shape or self.smallest(), name) for name in self.sizes}
        recipe = self._recipe(**sizes | {"prototypes": len(rows)} | self._condensed_vote)
        while not (fitting := self.fill(recipe)) and recipe.width > 2:
            recipe = replace(recipe, width=recipe.width * 3 // 4)
        return fitting or self.fill(self.smallest())

    def smallest(self) -> K:
        sizes = {"width": 2, "prototypes": self.rows.n_classes, "features": 1}
        return self._settled(self._recipe(**sizes, bits_w=4, bits_b=4, neighbors=1))

    def resized(self, recipe: K) -> K | None:
        sized = super().resized(recipe)
        return sized and self.fill(sized)

    @property
    def tries_sizes(self) -> bool:
        """Rows that fit an Uno are not condensed unless the user asks for it."""
        guess = self.within(LARGE_BUDGET).first_guess()
        return not (guess and self.is_whole(guess) and guess == self.first_guess())

    def work(self, rows: Rows, recipe: K) -> float:
        return neighbors_work(rows, recipe, self._count(rows, recipe))

    def solve(self, rows: Rows, recipe: K, seed: int, on_progress: Progress) -> Fit:
        layer = layer_of(rows, recipe, self.projection(rows, recipe))
        metrics = self.metrics(rows, recipe, layer)
        fit = fit_neighbors(rows, recipe, layer, metrics, self._count(rows, recipe), seed)
        on_progress(1)
        return fit

    def projection(self, rows: Rows, recipe: K) -> torch.Tensor:
        """Principal axes. All of them together only rotate the standardized rows."""
        return rows.axes(recipe.relevance)[: recipe.width] * used_features(rows, recipe)

    def metrics(self, rows: Rows, recipe: K, layer: Linear) -> np.ndarray | None:
        return None

    def describe(self, recipe: K) -> str:
        count = min(recipe.neighbors, recipe.prototypes)
        voters = f"{recipe.vote} vote of {count}" if count > 1 else "nearest"
        ways = {"refine": "refined points", "cluster": "cluster centres", "select": "chosen rows"}
        stored = f"{recipe.prototypes:,} {ways[recipe.condense]}"
        if self.is_whole(recipe):
            stored = f"all {recipe.prototypes:,} rows"
        return f"{voters} among {stored} of {recipe.bits_b} bits, width {recipe.width}"

    def applied(self, recipe: K) -> dict[str, Any]:
        idle = {"row_numbers"} | ({"vote"} if recipe.neighbors == 1 else set())
        if self.is_whole(recipe):
            idle |= {"condense", "noise", "steps"}
        elif recipe.condense != "refine":
            idle |= {"noise", "steps"}
        return {name: value for name, value in asdict(recipe).items() if name not in idle}

    def moves(self, recipe: K) -> list[Move]:
        voting: list[Move] = [(_next_neighbors(1), _next_neighbors(-1))]
        voting += [(_other_vote(vote),) for vote in VOTES]
        if self.is_whole(recipe) and recipe.width >= self._widest:
            return voting
        relevance = (plus("relevance", 0.5, 1),)
        width = (projected.widen(1.35), projected.widen(0.7))
        bits_b = (to(bits_b=7 if recipe.bits_b == 4 else 4),)
        weights = (projected.finer_weights, projected.coarser_weights)
        features = (projected.fewer_features, projected.more_features)
        fewer = (times("prototypes", 0.35),)
        if self.is_whole(recipe):
            return [*voting, relevance, width, weights, features]
        if recipe.condense != "refine":
            return [*voting, relevance, bits_b, width, weights, features]
        noise = (times("noise", 2, 0.05, 2), times("noise", 0.5, 0.05, 2))
        return [width, relevance, weights, features, noise, bits_b, fewer]

    def margin(self, new: K, old: K) -> float:
        """A new vote among the same points brings no chance of its own."""
        return 0.5 if replace(new, neighbors=old.neighbors, vote=old.vote) == old else 1.2

    def space(self, start: K) -> Space:
        rows, widest = self.rows, self._widest
        space: Space = {
            "width": Span(min(2, widest), min(2 * start.width, widest)),
            "bits_w": (8, 4),
            "bits_b": (7, 4),
        }
        if not self.is_whole(start):
            space["prototypes"] = Span(
                rows.n_classes, min(3 * start.prototypes, len(rows)), log=True
            )
        if self.is_whole(start) or start.condense != "refine":
            space |= {"neighbors": NEIGHBORS[:5], "vote": VOTES}
        else:
            space["noise"] = Span(0.1, 1.5, log=True)
        return space | {"relevance": Span(0.0, 1.0, step=0.25)}

    def for_trials(self, recipe: K, allowance: float, work: Callable[[K], float]) -> K:
        """Refinement is cut short until the allowance covers some trials."""
        while not self.settings.steps and recipe.steps > MIN_STEPS:
            shorter = replace(recipe, steps=max(recipe.steps * 2 // 3, MIN_STEPS))
            if work(recipe) - work(replace(recipe, steps=0)) <= allowance / 12:
                break
            recipe = shorter
        return recipe

    def for_final_fit(self, recipe: K, allowance: float) -> K:
        longer = replace(recipe, steps=LONGER * recipe.steps)
        is_refined = recipe.condense == "refine" and not self.is_whole(recipe)
        is_free = is_refined and not self.settings.steps
        return longer if is_free and self.work(self.rows, longer) <= allowance else recipe

    def for_timing(self, recipe: K) -> K:
        return replace(recipe, steps=TIMING_STEPS)

    @property
    def _widest(self) -> int:
        return max(min(self.rows.n_varying, len(self.rows), MAX_WIDTH), 1)

    @property
    def _condensed_vote(self) -> dict[str, Any]:
        """Refined points suit a Gaussian vote or the nearest alone, and no other."""
        if self.settings.vote in ("plain", "inverse"):
            return {
                "neighbors": 1,
                "condense": "cluster" if (self.settings.neighbors or 1) > 2 else "refine",
            }
        return {"vote": "gaussian", "neighbors": 1 if self.room.cycles else PLANNED_VOTERS}

    def _recipe(self, **values: Any) -> K:
        return self.recipe_type(**{"prototypes": len(self.rows)} | values)

    def _settled(self, recipe: K) -> K:
        """`recipe` with what the user has fixed, and within what the data allows."""
        rows, recipe = self.rows, self.settings.impose(recipe)
        features = min(max(recipe.features, 1), rows.n_features)
        return replace(
            recipe,
            width=min(recipe.width, features, self._widest),
            features=features,
            prototypes=max(min(recipe.prototypes, len(rows)), rows.n_classes),
        )

    def _count(self, rows: Rows, recipe: K) -> int:
        """How many points to store of these rows. A fold is condensed if all the rows would be."""
        if recipe.prototypes < len(rows) or len(rows) == len(self.rows):
            return recipe.prototypes
        return max(recipe.prototypes * len(rows) // len(self.rows), rows.n_classes)


class KNN(Neighbors[Recipe]):
    name, title, recipe_type = "knn", "kNN", Recipe


def _next_neighbors(direction: int) -> Change:
    def change(recipe: Recipe, method: Neighbors) -> dict[str, Any]:
        beyond = [k for k in NEIGHBORS[::direction] if (k - recipe.neighbors) * direction > 0]
        return {"neighbors": beyond[0]} if beyond and beyond[0] < recipe.prototypes else {}

    return change


def _other_vote(vote: str) -> Change:
    return lambda recipe, method: {"vote": vote} if recipe.neighbors > 1 else {}
