"""How a method tells a search what to vary: moves for `train`, and a space for `tune`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Takes a recipe and its method. Gives the fields to replace, or none where it does not apply.
Change = Callable[[Any, Any], dict[str, Any]]
# A change and its alternatives. Where one helps, the later ones are not tried.
Move = tuple[Change, ...]


@dataclass(frozen=True)
class Span:
    """The numbers from `low` to `high`: whole ones, if both of those are ints."""

    low: float
    high: float
    step: float | None = None
    log: bool = False


# For each field of a recipe, its span or its choices.
Space = dict[str, Span | tuple[Any, ...]]


def times(name: str, factor: float, least: float = 1, most: float = math.inf) -> Change:
    def change(recipe: Any, method: Any) -> dict[str, Any]:
        old = getattr(recipe, name)
        new = round(old * factor) if isinstance(old, int) else round(old * factor, 3)
        return {name: new} if least <= new <= most else {}

    return change


def plus(name: str, step: float, most: float) -> Change:
    def change(recipe: Any, method: Any) -> dict[str, Any]:
        new = round(getattr(recipe, name) + step, 3)
        return {name: new} if 0 <= new <= most else {}

    return change


def to(**values: Any) -> Change:
    return lambda recipe, method: values
