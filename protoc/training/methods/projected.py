"""What the methods share whose model is one projection and as many prototypes as fit.

Their recipes have a `width`, `features`, `bits_w`, `prototypes`, `bits_b` and `steps`.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from protoc.program.validate import MAX_WIDTH
from protoc.training.methods.method import Method, R
from protoc.training.search.changes import Change

GENTLE_SHRINK = 0.92


class Projected(Method[R]):
    @abstractmethod
    def wanted_prototypes(self, recipe: R) -> int:
        """As many as the recipe could use, were there room."""

    def changed(self, recipe: R, change: Change) -> R | None:
        """Prototypes take or give up the difference in size."""
        changes = change(recipe, self)
        if not changes or changes.keys() & self.settings.fixed.keys():
            return None
        if self.is_full(recipe):
            wanted = max(self.wanted_prototypes(recipe), recipe.prototypes)
            changes = {"prototypes": wanted} | changes
        result = self.fill(replace(recipe, **changes))
        return result if result != recipe else None

    def shrunk(self, recipe: R, gently: bool) -> R | None:
        smaller = self.fill(recipe) or self.first_guess()
        if not smaller:
            return None
        least = int(GENTLE_SHRINK * recipe.prototypes) * (gently and smaller.width == recipe.width)
        return replace(smaller, prototypes=max(smaller.prototypes, least), steps=recipe.steps)

    def is_full(self, recipe: R) -> bool:
        return not self.holds(replace(recipe, prototypes=recipe.prototypes + 1))

    def projection_load(self, recipe: R) -> float:
        """The share of the room that is gone before the first prototype."""
        return self.room.load(self.plan(replace(recipe, prototypes=0)))


def round_width(width: float) -> int:
    """A width that fills whole bytes at four bits, and from eight up at two."""
    unit = 4 if width > 7 else 2
    return min(max(round(width / unit), 1) * unit, MAX_WIDTH)


def widen(factor: float) -> Change:
    def change(recipe: Any, method: Projected) -> dict[str, Any]:
        width = round_width(recipe.width * factor)
        return {"width": width} if factor < 1 or recipe.width < recipe.features else {}

    return change


def is_heavy(recipe: Any, method: Projected) -> bool:
    """Whether a smaller W would make room for many more prototypes."""
    return method.is_full(recipe) and method.projection_load(recipe) > 0.3


def coarser_weights(recipe: Any, method: Projected) -> dict[str, Any]:
    changes = {"bits_w": recipe.bits_w // 2, "features": round(recipe.features * 1.2)}
    return changes if recipe.bits_w > 2 and is_heavy(recipe, method) else {}


def finer_weights(recipe: Any, method: Projected) -> dict[str, Any]:
    return {"bits_w": recipe.bits_w * 2} if recipe.bits_w < 8 and method.is_full(recipe) else {}


def fewer_features(recipe: Any, method: Projected) -> dict[str, Any]:
    return {"features": round(0.7 * recipe.features)} if is_heavy(recipe, method) else {}


def more_features(recipe: Any, method: Projected) -> dict[str, Any]:
    features = min(round(1.4 * recipe.features), method.rows.n_varying)
    return {"features": features} if features > recipe.features else {}
