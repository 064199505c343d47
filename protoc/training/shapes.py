"""Recipes that fit the limits: a first guess for each solver, and the changes worth trying."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from protoc.limits import KB
from protoc.training.costs import planned_weight_bytes
from protoc.training.protonn.ridge import DEFAULT_GAMMA
from protoc.training.recipe import MAX_WIDTH, Recipe, Settings
from protoc.training.room import Room
from protoc.training.rows import Rows

MAX_CHOSEN_PROTOTYPES = 2000
# With a full Z, each prototype also takes two bytes of RAM.
MAX_RIDGE_PROTOTYPES = 400
# With fewer prototypes than this, twice as many coarse ones do better than fine ones.
FINE_PROTOTYPES_FROM = 400
WEIGHT_SHARE = 0.55

Change = Callable[[Recipe], dict[str, Any]]
# A change and its opposite. Where the first helps, the second is not tried.
Move = tuple[Change, ...]


@dataclass(frozen=True, eq=False)
class Shapes:
    rows: Rows
    room: Room
    settings: Settings

    def first(self, solver: str) -> Recipe | None:
        """A guess from the data's size. W shrinks until there is room for enough prototypes."""
        cramped = None
        size = float(self.room.budget)
        while size > 8:
            recipe = self.fill(self._guess(solver, size))
            if recipe and self._is_balanced(recipe):
                return recipe
            cramped = max(cramped or recipe, recipe or cramped, key=self._balance)
            size *= 0.85
        return cramped or self.fill(self.smallest(solver))

    def rival(self) -> Recipe | None:
        """A ridge recipe, if the choice of solver is open. It has no use for warped images."""
        return None if self.settings.fixed or self.rows.side else self.first("ridge")

    def smallest(self, solver: str) -> Recipe:
        least = Recipe(solver, 2, self.rows.n_classes, 1, bits_w=4, bits_b=4, noise=0.2)
        if solver == "alternating":
            least = replace(least, features=self.rows.n_features, bits_w=8, bits_b=7)
        return self._settle(least)

    def fill(self, recipe: Recipe) -> Recipe | None:
        """`recipe` with as many of its prototypes as fit, or None if there are too few."""
        recipe = self._settle(recipe)
        counts = range(self.settings.prototypes or self.rows.n_classes, recipe.prototypes + 1)
        fitting = bisect_left(
            counts, True, key=lambda count: not self.room.holds(replace(recipe, prototypes=count))
        )
        return replace(recipe, prototypes=counts[fitting - 1]) if fitting else None

    def change(self, recipe: Recipe, change: Change) -> Recipe | None:
        """The changed recipe, if it is new and fits. Prototypes take or give up the difference."""
        changes = change(recipe)
        if not changes or changes.keys() & self.settings.fixed.keys():
            return None
        if not self.room.holds(replace(recipe, prototypes=recipe.prototypes + 1)):
            changes = {"prototypes": max(self._ample(recipe.solver), recipe.prototypes)} | changes
        changed = self.fill(replace(recipe, **changes))
        return changed if changed != recipe else None

    def moves(self, solver: str) -> list[Move]:
        """What to try, with the likeliest gains first."""
        relevance = (_add("relevance", 0.5, 1), _add("relevance", -0.5, 1))
        prototypes = (_times("prototypes", 0.35), _times("prototypes", 2))
        if solver == "alternating":
            return []
        if solver == "ridge":
            gamma = (_times("gamma", 1.6, 0.4, 5), _times("gamma", 1 / 1.6, 0.4, 5))
            penalty = (_times("penalty", 5, 0.01, 40), _times("penalty", 0.2, 0.01, 40))
            return [gamma, penalty, relevance, prototypes, (_widen(0.5), _widen(1.5))]

        noise = (_times("noise", 1.6, 0.02, 1.5), _times("noise", 1 / 1.6, 0.02, 1.5))
        warp = (_times("warp", 1.5, 0, 0.15), lambda recipe: {"warp": 0.0})
        variation = (_add("variation", 0.16, 0.5),)
        inputs = warp if self.rows.side else relevance
        if self.settings.fixes_shape:
            return [inputs, variation, noise]
        width = (_widen(1.35), _widen(0.7))
        bits_b = (lambda recipe: {"bits_b": 7 if recipe.bits_b == 4 else 4},)
        packing: list[Move] = [
            (_when(self._is_heavy, _coarser_weights), _when(self._is_full, _finer_weights)),
            (_when(self._is_heavy, _times("features", 0.7)), self._more_features),
            (_when(self._is_heavy, self._scatter), _when(self._is_full, _two_bit_prototypes)),
        ]
        if self.rows.side:
            return [variation, noise, width, inputs, *packing[:2], bits_b, prototypes, packing[2]]
        bits_b = (_when(self._is_full, *bits_b),)
        return [variation, inputs, noise, prototypes, width, bits_b, *packing]

    def _guess(self, solver: str, size: float) -> Recipe:
        """A shape whose W suits a model of `size` bytes."""
        rows, fixed = self.rows, self.settings
        live = self._live_features
        widest = min(16 * (size / (2 * KB)) ** (0.3 if size > 2 * KB else 0.5), 64)
        if solver != "joint":
            widest *= 1.35 if solver == "ridge" else 2
        # The joint solver can use a spare dimension as a bias for each prototype.
        width = min(_round_width(widest), live + (live % 2 or 2 * (live < 8)) * (solver == "joint"))
        width = fixed.width or width
        recipe = Recipe(solver, width, self._ample(solver), rows.n_features)
        if solver == "alternating":
            return replace(recipe, prototypes=min(recipe.prototypes, 10 * rows.n_classes))

        by_hand = fixed.fixes_shape
        roomy = size / WEIGHT_SHARE if by_hand else size
        affordable = {bits: int(WEIGHT_SHARE * roomy * 8 / bits / width) for bits in (8, 4, 2)}
        if fixed.bits_w or fixed.density_w:
            bits_w = fixed.bits_w or (
                8 if affordable[8] >= 4 * live * (fixed.density_w or 1) else 4
            )
        elif affordable[8] >= live * (1 if by_hand else 2):
            bits_w = 8
        else:
            bits_w = 4 if affordable[4] >= 0.7 * live or size < KB else 2
        features = int(np.count_nonzero(rows.deviation))
        if not fixed.density_w and affordable[bits_w] < features:
            features = min(affordable[bits_w], live)
        recipe = replace(
            recipe, bits_w=bits_w, features=features, relevance=0.0 if rows.alike else 0.5
        )
        if solver == "ridge":
            return replace(recipe, gamma=DEFAULT_GAMMA, relevance=0.5)

        # Rows lie farther apart where they are few, and where they have many features.
        noise = 0.15 * (live / 16) ** (0.35 if live > 16 else 0.7) * (16_000 / len(rows)) ** 0.2
        noise = round(min(max(noise * (0.7 if rows.side else 1), 0.04), 0.6), 2)
        recipe = replace(recipe, noise=noise, warp=0.06 if rows.side else 0.0)
        fine, coarse = self.fill(recipe), self.fill(replace(recipe, bits_b=4))
        if (
            fine
            and coarse
            and fine.prototypes >= min(FINE_PROTOTYPES_FROM, 0.7 * coarse.prototypes)
        ):
            return recipe
        return replace(recipe, bits_b=4)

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

    def _ample(self, solver: str) -> int:
        """As many prototypes as the rows are likely to need."""
        n_rows, n_classes = len(self.rows), self.rows.n_classes
        if solver == "ridge":
            return max(min(n_rows, 200), n_classes)
        return max(min(n_rows // 8, 90 * n_classes), min(8 * n_classes, n_rows // 2), n_classes)

    def _is_full(self, recipe: Recipe) -> bool:
        return not self.room.holds(replace(recipe, prototypes=recipe.prototypes + 1))

    def _is_heavy(self, recipe: Recipe) -> bool:
        """Whether a smaller W would make room for many more prototypes."""
        return self._is_full(recipe) and self.room.load(replace(recipe, prototypes=0)) > 0.3

    def _more_features(self, recipe: Recipe) -> dict[str, Any]:
        features = min(round(1.4 * recipe.features), int(np.count_nonzero(self.rows.deviation)))
        return {"features": features} if features > recipe.features else {}

    def _is_balanced(self, recipe: Recipe) -> bool:
        """Whether the prototypes have all they want, or a fair share of what is scarce."""
        tiny = replace(recipe, prototypes=0)
        return not self._is_full(recipe) or (
            self.room.load(tiny) < 0.8 and recipe.prototypes >= 2 * self.rows.n_classes
        )

    def _balance(self, recipe: Recipe | None) -> float:
        return recipe.width * recipe.features * math.sqrt(recipe.prototypes) if recipe else 0

    def _scatter(self, recipe: Recipe) -> dict[str, Any]:
        """Spend W's bytes on single weights rather than whole features."""
        n_features = self.rows.n_features
        density = 0.8 * planned_weight_bytes(recipe, n_features) / (recipe.width * n_features)
        if recipe.density_w < 1 or density > 0.2:
            return {}
        return {"features": n_features, "bits_w": 4, "density_w": round(density, 4)}

    @cached_property
    def _live_features(self) -> int:
        """How many features vary. Of those in one unit, the faintest do not count."""
        variances = np.sort(self.rows.deviation.astype(float)) ** 2
        faint = 0.02 * variances.sum() if self.rows.alike and len(variances) > 32 else 0
        return max(int(np.sum(np.cumsum(variances) > faint)), 1)


def _round_width(width: float) -> int:
    """A width that fills whole bytes at four bits, and from eight up at two."""
    unit = 4 if width > 7 else 2
    return min(max(round(width / unit), 1) * unit, MAX_WIDTH)


def _widen(factor: float) -> Change:
    def change(recipe: Recipe) -> dict[str, Any]:
        width = _round_width(recipe.width * factor)
        return {"width": width} if factor < 1 or recipe.width < recipe.features else {}

    return change


def _times(name: str, factor: float, least: float = 1, most: float = math.inf) -> Change:
    def change(recipe: Recipe) -> dict[str, Any]:
        old = getattr(recipe, name)
        new = round(old * factor) if isinstance(old, int) else round(old * factor, 3)
        return {name: new} if least <= new <= most else {}

    return change


def _add(name: str, step: float, most: float) -> Change:
    def change(recipe: Recipe) -> dict[str, Any]:
        new = round(getattr(recipe, name) + step, 3)
        return {name: new} if 0 <= new <= most and recipe.features > 1 else {}

    return change


def _when(condition: Callable[[Recipe], bool], change: Change) -> Change:
    return lambda recipe: change(recipe) if condition(recipe) else {}


def _coarser_weights(recipe: Recipe) -> dict[str, Any]:
    if recipe.bits_w == 2:
        return {}
    return {"bits_w": recipe.bits_w // 2, "features": round(recipe.features * 1.2)}


def _finer_weights(recipe: Recipe) -> dict[str, Any]:
    return {"bits_w": recipe.bits_w * 2} if recipe.bits_w < 8 else {}


def _two_bit_prototypes(recipe: Recipe) -> dict[str, Any]:
    return {"bits_b": 2, "width": _round_width(1.35 * recipe.width)} if recipe.bits_b == 4 else {}
