"""The settings of one fit, those that a user fixes by hand, and what a solver returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from protoc.errors import InputError
from protoc.model.layers import Linear
from protoc.model.parts import Prototypes, Vote
from protoc.program.validate import MAX_FEATURES, MAX_WIDTH

SOLVERS = ("joint", "ridge", "alternating")
WEIGHT_BITS = (8, 4, 2)
PROTOTYPE_BITS = (7, 4, 2)
# Training compares every prototype with every other, so it allows fewer than a program does.
MAX_PROTOTYPES = 10_000

ClassWeight = str | Mapping[str, float] | None


class Fit(NamedTuple):
    """The stages of a model that follow its scaling."""

    layer: Linear
    prototypes: Prototypes
    vote: Vote


@dataclass(frozen=True)
class Recipe:
    """Everything that a solver needs to know. docs/training.md explains each setting."""

    solver: str
    width: int
    prototypes: int
    features: int
    bits_w: int = 8
    bits_b: int = 7
    density_w: float = 1.0
    density_b: float = 1.0
    density_z: float = 1.0
    gamma: float | None = None
    neighbors: int | None = None
    noise: float = 0.0
    variation: float = 0.0
    warp: float = 0.0
    relevance: float = 0.0
    penalty: float = 0.3
    steps: int = 1000


@dataclass(frozen=True)
class Settings:
    """The parts of a recipe that are fixed by hand. Training chooses those that are None."""

    solver: str | None = None
    width: int | None = None
    prototypes: int | None = None
    features: int | None = None
    bits_w: int | None = None
    bits_b: int | None = None
    density_w: float | None = None
    density_b: float | None = None
    density_z: float | None = None
    gamma: float | None = None
    neighbors: int | None = None
    noise: float | None = None
    variation: float | None = None
    warp: float | None = None
    relevance: float | None = None
    penalty: float | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.fixed.items():
            is_valid, advice = _RULES[name]
            if not is_valid(value):
                raise InputError(f"--{name.replace('_', '-')} cannot be {value}. Give {advice}.")
        if self.solver == "alternating" and (self.bits_w or self.bits_b or self.features):
            raise InputError(
                "The alternating solver is the published one, which knows no --bits-w, --bits-b "
                "or --features. Leave them out, or use --solver joint."
            )
        if self.neighbors and self.first_solver != "joint":
            raise InputError("With that solver every prototype votes. Leave out --neighbors.")
        if (self.density_b or 1) < 1 and (self.bits_b or 7) < 7:
            raise InputError("A sparse B is stored in bytes. Leave out --bits-b or --density-b.")

    @property
    def fixed(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def first_solver(self) -> str:
        return self.solver or ("ridge" if self.penalty else "joint")

    @property
    def fixes_shape(self) -> bool:
        return bool(self.width and self.prototypes)

    def impose(self, recipe: Recipe) -> Recipe:
        return replace(recipe, **self.fixed)


def cap(density: float, size: int) -> int:
    """How many of a table's `size` entries may be other than zero."""
    return max(math.floor(density * size + 1e-9), 1)


def _one_of(choices: tuple) -> tuple[Any, str]:
    return choices.__contains__, "one of " + ", ".join(map(str, choices))


def _count(most: int) -> tuple[Any, str]:
    return lambda value: value in range(1, most + 1), f"a whole number from 1 to {most:,}"


def _between(least: float, most: float) -> tuple[Any, str]:
    return lambda value: least <= value <= most, f"a number from {least:g} to {most:g}"


_SHARE = (lambda value: 0 < value <= 1, "a share above 0 and at most 1, such as 0.2")
_RULES = {
    "solver": _one_of(SOLVERS),
    "width": _count(MAX_WIDTH),
    "prototypes": _count(MAX_PROTOTYPES),
    "features": _count(MAX_FEATURES),
    "bits_w": _one_of(WEIGHT_BITS),
    "bits_b": _one_of(PROTOTYPE_BITS),
    "density_w": _SHARE,
    "density_b": _SHARE,
    "density_z": _SHARE,
    "gamma": _between(1e-4, 100),
    "neighbors": _count(MAX_PROTOTYPES),
    "noise": _between(0, 10),
    "variation": _between(0, 1),
    "warp": _between(0, 0.3),
    "relevance": _between(0, 2),
    "penalty": _between(1e-4, 1e4),
    "steps": _count(10**8),
}
