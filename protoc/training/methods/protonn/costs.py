"""What a recipe will cost, known before it is trained: on the chip, and on this computer."""

import math

import numpy as np

from protoc.backends.portable.layouts import Passes, pack_matrix, possible_layouts
from protoc.backends.portable.size import PLANNED_VOTERS, SCORE_BYTES, planned_bytes
from protoc.program.ops import Matrix
from protoc.training.costs import SUM_BYTES, Costs, search_cycles
from protoc.training.methods.protonn.recipe import Recipe, cap
from protoc.training.room import Plan

# A full Z's wider kernel needs a longer lookup table than a tally's.
BLEND_FALLOFF_BYTES = 96


def plan(recipe: Recipe, costs: Costs) -> Plan:
    width, prototypes, n_classes = recipe.width, recipe.prototypes, costs.n_classes
    size = planned_bytes(
        weight_bytes=planned_weight_bytes(recipe, costs.n_features),
        width=width,
        prototypes=prototypes,
        prototype_bits=recipe.bits_b,
        classes=n_classes,
        scaling_bytes=costs.scaling_bytes,
    )
    if recipe.solver == "joint":
        size += 4 * max((recipe.neighbors or 0) - PLANNED_VOTERS, 0)
        voting = 4 * (recipe.neighbors or 8)
        slowest, usual = search_cycles(prototypes, width, recipe.bits_b)
    else:
        voting = 2 * prototypes + (SCORE_BYTES + SUM_BYTES) * n_classes
        ballots = math.ceil(prototypes * n_classes * min(2 * recipe.density_z, 1))
        size += ballots + voting + BLEND_FALLOFF_BYTES
        weighing = 82 if recipe.solver == "ridge" else 60
        slowest = usual = prototypes * (weighing + 9.5 * width + 9 * n_classes)
    projection = costs.projection_cycles(width, recipe.features, recipe.density_w)
    return Plan(size, costs.projection_ram(width) + voting, projection, slowest, usual)


def planned_weight_bytes(recipe: Recipe, n_features: int) -> int:
    """The bytes set aside for W. Solvers prune until it fits them."""
    width, bits, features = recipe.width, recipe.bits_w, recipe.features
    column = -(-width * bits // 8)
    passes = len(Passes.of(Matrix(np.empty((width, n_features)), bits), 3).all_lanes)
    runs = min(features, n_features - features + 1, math.isqrt(2 * n_features))
    dense = min(n_features * column, features * column + 2 * passes * (runs + 1))
    entries = cap(recipe.density_w, width * n_features)
    # An entry's gap has four bits, or eight beside a byte weight. Fillers bridge longer gaps.
    entry, reach = (2, 256) if bits == 8 else (1, 16)
    entries_and_fillers = entries / (1 - (1 - recipe.density_w) ** reach) * 1.05
    return min(dense, math.ceil(entry * entries_and_fillers) + 4 * width)


def weight_bytes(mask: np.ndarray, bits: int) -> int:
    """The bytes of the smallest table for weights wherever `mask` is set."""
    values = mask.astype(np.int64)
    layouts = possible_layouts(Matrix(values, bits), 3)
    return min(sum(map(len, pack_matrix(Matrix(values, bits, one), 3))) for one in layouts)


def training_work(recipe: Recipe, n_rows: int, n_features: int, batch: int) -> float:
    """The work of one fit, in the unit of `Method.work`."""
    width, prototypes = recipe.width, recipe.prototypes
    if recipe.solver == "ridge":
        return 0.025 + min(n_rows, 20_000) * prototypes * (prototypes + 200) * 3e-10
    row = prototypes * (7 + 0.3 * width) + n_features * (
        2 + 3 * (recipe.variation > 0) + 0.25 * width
    )
    step = 4.5e-4 + 1.15e-9 * (batch * row + 8 * width * (prototypes + n_features))
    between_steps = 0.06 + min(n_rows, 4000) * row * 5e-9
    return between_steps + recipe.steps * step
