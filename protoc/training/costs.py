"""What a recipe will cost, known before it is trained: on the chip, and on this computer."""

import math
from dataclasses import dataclass

import numpy as np

from protoc.model.scaling import Scaling
from protoc.program.layouts import Passes, pack_matrix, possible_layouts
from protoc.program.ops import Matrix
from protoc.program.size import PLANNED_VOTERS, SCORE_BYTES, planned_bytes
from protoc.training.recipe import Recipe, cap

# A full Z's wider kernel needs a longer lookup table than a tally's.
BLEND_FALLOFF_BYTES = 96
SUM_BYTES = 3


@dataclass(frozen=True)
class Costs:
    """Estimates for one table of data. `busy` is the share of its levels that are not zero."""

    n_features: int
    n_classes: int
    scaling_bytes: int
    busy: float

    def bytes(self, recipe: Recipe) -> int:
        total = planned_bytes(
            weight_bytes=planned_weight_bytes(recipe, self.n_features),
            width=recipe.width,
            prototypes=recipe.prototypes,
            prototype_bits=recipe.bits_b,
            classes=self.n_classes,
            scaling_bytes=self.scaling_bytes,
        )
        if recipe.solver == "joint":
            return total + 4 * max((recipe.neighbors or 0) - PLANNED_VOTERS, 0)
        ballots = recipe.prototypes * self.n_classes * min(2 * recipe.density_z, 1)
        return total + math.ceil(ballots) + self._blend_ram(recipe) + BLEND_FALLOFF_BYTES

    def ram(self, recipe: Recipe) -> int:
        """The inputs and the working RAM."""
        voting = (
            4 * (recipe.neighbors or 8) if recipe.solver == "joint" else self._blend_ram(recipe)
        )
        return self.n_features + (1 + SUM_BYTES) * recipe.width + voting

    def cycles(self, recipe: Recipe) -> float:
        """The mean cycles of a prediction, roughly."""
        read = 0.2 if recipe.bits_b == 7 else 0.3
        return self.projection_cycles(recipe) + self.search_cycles(recipe, read)

    def projection_cycles(self, recipe: Recipe) -> float:
        width = recipe.width
        weights = width * recipe.features * min(self.busy + 0.3, 1)
        products = min(8.5 * weights, 19 * recipe.density_w * width * self.n_features)
        return 300 + 70 * width + products

    def search_cycles(self, recipe: Recipe, read: float) -> float:
        """The search and the vote, if a prototype is left after the share `read` of it."""
        width = recipe.width
        if recipe.solver == "joint":
            return recipe.prototypes * (9 + 9.5 * min(width, max(width * read, 3)))
        return recipe.prototypes * (60 + 9.5 * width + 9 * self.n_classes)

    @property
    def encode_cycles(self) -> float:
        """The cycles to encode a row of floats, roughly."""
        return self.n_features * ((70 if self.scaling_bytes else 50) + 60 * self.busy)

    def _blend_ram(self, recipe: Recipe) -> int:
        return 2 * recipe.prototypes + (SCORE_BYTES + SUM_BYTES) * self.n_classes


def scaling_bytes(scaling: Scaling) -> int:
    if scaling.is_shared:
        return 0
    offset = 2 if np.abs(scaling.offsets).max() < 2**15 else 4
    return len(scaling.offsets) * (1 + offset + int(scaling.logarithmic.any()))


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
    """The work of one fit, in about the seconds of one slow core.

    Searches count this and never read the clock, so that any computer gives the same model.
    """
    width, prototypes = recipe.width, recipe.prototypes
    if recipe.solver == "ridge":
        return 0.025 + min(n_rows, 20_000) * prototypes * (prototypes + 200) * 3e-10
    row = prototypes * (7 + 0.3 * width) + n_features * (
        2 + 3 * (recipe.variation > 0) + 0.25 * width
    )
    step = 4.5e-4 + 1.15e-9 * (batch * row + 8 * width * (prototypes + n_features))
    between_steps = 0.06 + min(n_rows, 4000) * row * 5e-9
    return between_steps + recipe.steps * step
