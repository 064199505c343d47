"""How a method tells a search what to vary: moves for `train`, and a space for `tune`."""

from dataclasses import dataclass
from typing import Any

from protoc.program.validate import MAX_WIDTH
from protoc.training.parts.rows import Rows
from protoc.training.parts.sizing.projection import round_width
from protoc.training.parts.sizing.sizing import Change, Sizing
from protoc.training.recipe import Recipe
from protoc.training.settings import PROTOTYPE_BITS, WEIGHT_BITS

# Each move has a name, and some alternative changes. Where one helps, the later are not tried.
Moves = dict[str, list[Change]]


@dataclass(frozen=True)
class Span:
    """The numbers from `low` to `high`: whole ones, if both of those are ints."""

    low: float
    high: float
    step: float | None = None
    log: bool = False

    def can_place(self, value: float) -> bool:
        """Whether the value lies on this scale, though perhaps beyond its ends."""
        return value > 0 or not self.log


# For each field of a recipe, its span or its choices. A stored study needs the same choices.
Space = dict[str, Span | tuple[Any, ...]]

SPANS = {
    "relevance": Span(0.0, 1.0, step=0.25),
    "noise": Span(0.02, 1.5, log=True),
    "variation": Span(0, 0.5),
    "warp": Span(0, 0.15),
    "focus": Span(0, 0.75, step=0.25),
    "gamma": Span(0.4, 5, log=True),
    "penalty": Span(0.01, 40, log=True),
    "hidden": Span(8, 256, log=True),
}


def usual_space(start: Recipe, rows: Rows, names: str) -> Space:
    """The values around `start` that suit most methods, for the fields with these names."""
    most = max(min(3 * start.prototypes, len(rows)), rows.n_classes)
    space: Space = {
        **SPANS,
        "width": Span(2, min(2 * start.width + 2, MAX_WIDTH), step=2),
        "features": Span(max(start.features // 3, 1), rows.n_features),
        "prototypes": Span(rows.n_classes, most, log=True),
        "bits_w": WEIGHT_BITS,
        "bits_b": PROTOTYPE_BITS,
        "init": ("default", "lmnn"),
        "variation": Span(0, max(0.5, start.variation)),
        "temperature": Span(start.temperature / 3, start.temperature * 3, log=True),
    }
    return in_order(space, names)


def in_order(table: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: table[name] for name in names.split()}


def times(recipe: Recipe, name: str, *factors: float, within: Span | None = None) -> list[Change]:
    old = getattr(recipe, name)
    values = [round(old * factor, None if isinstance(old, int) else 3) for factor in factors]
    return _changes(name, values, within or SPANS[name])


def plus(recipe: Recipe, name: str, *steps: float) -> list[Change]:
    return _changes(name, [round(getattr(recipe, name) + step, 3) for step in steps], SPANS[name])


def widths(recipe: Recipe, *factors: float) -> list[Change]:
    """A projection is widened only while it has more features than dimensions."""
    can_grow = recipe.width < recipe.features
    return [
        {"width": round_width(recipe.width * factor)} if factor < 1 or can_grow else {}
        for factor in factors
    ]


def projection_moves(sizing: Sizing, recipe: Recipe) -> Moves:
    """The ways to share the limits differently between a projection and its prototypes."""
    bits, features = recipe.bits_w, recipe.features
    is_full, is_heavy = sizing.is_full(recipe), sizing.is_heavy(recipe)
    coarser = {"bits_w": bits // 2, "features": round(1.2 * features)}
    more = min(round(1.4 * features), sizing.rows.n_varying)
    return {
        "width": widths(recipe, 1.35, 0.7),
        "bits_w": [
            coarser if bits > 2 and is_heavy else {},
            {"bits_w": 2 * bits} if bits < 8 and is_full else {},
        ],
        "features": [
            {"features": round(0.7 * features)} if is_heavy else {},
            {"features": more} if more > features else {},
        ],
        "bits_b": [{"bits_b": 7 if recipe.bits_b == 4 else 4}],
    }


def _changes(name: str, values: list[float], span: Span) -> list[Change]:
    return [{name: value} if span.low <= value <= span.high else {} for value in values]
