"""The settings of one ProtoNN fit."""

import math
from dataclasses import dataclass

from protoc.support.errors import InputError
from protoc.training.parts.rows import Rows
from protoc.training.settings import Settings

# Training compares every prototype with every other, so it allows fewer than a program does.
MAX_PROTOTYPES = 10_000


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
    init: str = "default"
    embedding: str = "linear"


def first_solver(settings: Settings) -> str:
    return settings.solver or ("ridge" if settings.penalty else "joint")


def check(settings: Settings, rows: Rows) -> None:
    solver = first_solver(settings)
    if solver == "alternating" and (settings.bits_w or settings.bits_b or settings.features):
        raise InputError(
            "The alternating solver is the published one, which knows no --bits-w, --bits-b "
            "or --features. Leave them out, or use --solver joint."
        )
    if settings.neighbors and solver != "joint":
        raise InputError("With that solver every prototype votes. Leave out --neighbors.")
    if (settings.density_b or 1) < 1 and (settings.bits_b or 7) < 7:
        raise InputError("A sparse B is stored in bytes. Leave out --bits-b or --density-b.")
    if (settings.prototypes or 0) > MAX_PROTOTYPES:
        raise InputError(f"ProtoNN learns at most {MAX_PROTOTYPES:,} --prototypes. Give fewer.")
    if settings.warp and not rows.side:
        raise InputError("--warp is for square images, and these rows are not. Leave it out.")
    if solver == "joint" and (settings.density_z or 1) * rows.n_classes < 1 - 1e-9:
        least = math.ceil(1000 / rows.n_classes) / 1000
        raise InputError(
            f"Each prototype needs a class, so --density-z must be at least {least:g}. "
            "For a Z with empty rows, use --solver alternating."
        )


def cap(density: float, size: int) -> int:
    """How many of a table's `size` entries may be other than zero."""
    return max(math.floor(density * size + 1e-9), 1)
