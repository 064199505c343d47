"""Projects the rows, and keeps them or condenses them."""

from dataclasses import replace

import numpy as np
import torch

from protoc.model.layers import Linear
from protoc.model.parts import Vote
from protoc.support.batches import in_batches
from protoc.training.methods.knn.recipe import Recipe
from protoc.training.methods.protonn.sparsity import weight_mask
from protoc.training.parts.condensing import Condensed, condense, condensing_work
from protoc.training.parts.fit import Fit
from protoc.training.parts.grids import Grid, to_layer
from protoc.training.parts.rows import Rows

# With more rows, a vote among all of them would take longer to judge than training does.
MAX_UNCONDENSED = 60_000


def used_features(rows: Rows, recipe: Recipe) -> torch.Tensor:
    """A mask of the features that the first principal axes lean on most."""
    axes = rows.axes(recipe.relevance)[: recipe.width]
    effects = axes * rows.gains(recipe.relevance) * rows.tensor(rows.deviation)
    return weight_mask(effects, recipe.on_chip)[0]


def layer_of(rows: Rows, recipe: Recipe, weights: torch.Tensor) -> Linear:
    """Bytes are fine enough to leave to the quantizer, and the float metric then stays exact."""
    gains = rows.gains(recipe.relevance)
    grid = Grid.for_weights(weights, gains, recipe.bits_w) if recipe.bits_w < 8 else None
    return to_layer(weights, torch.zeros_like(weights[:, 0]), rows.mean, gains, grid)


def fit_neighbors(
    rows: Rows, recipe: Recipe, layer: Linear, metrics: np.ndarray | None, count: int, seed: int
) -> Fit:
    """The fit that stores `count` points of that layer's embedding."""
    points = in_batches(layer, rows.levels)

    def stored(count: int, bits: int | None) -> Condensed:
        return condense(
            points,
            rows.classes,
            count,
            np.random.default_rng(seed),
            how=recipe.condense,
            bits=bits,
            weights=rows.weights,
            metrics=metrics,
            noise=recipe.noise,
            steps=recipe.steps,
        )

    def fit_of(kept: Condensed) -> Fit:
        gamma = kept.gamma if recipe.vote == "gaussian" else 0.0
        neighbors = min(recipe.neighbors, len(kept.classes))
        vote = Vote(kept.classes, gamma, neighbors, inverse=recipe.vote == "inverse")
        numbers = kept.prototypes.row_numbers if recipe.row_numbers else None
        return Fit((layer,), replace(kept.prototypes, row_numbers=numbers), vote, metrics)

    bits = recipe.bits_b if recipe.bits_b < 7 else None
    if count >= len(rows):
        return fit_of(stored(count, bits))
    by_seed = rows.memo.setdefault(_key(recipe), {})
    if seed not in by_seed:
        by_seed[seed] = stored(count, bits)
    whole = fit_of(stored(len(rows), None)) if len(rows) <= MAX_UNCONDENSED else None
    return replace(fit_of(by_seed[seed]), uncondensed=whole)


def neighbors_work(rows: Rows, recipe: Recipe, count: int) -> float:
    """What `fit_neighbors` will cost, and judging its fit on a fourth as many rows."""
    work = 0.02 + len(rows) * (5e-9 * rows.n_features + count * (3e-9 + 2e-11 * recipe.width))
    if _key(recipe) not in rows.memo:
        work += condensing_work(len(rows), recipe.width, count, recipe.condense, recipe.steps)
    return work


def _key(recipe: Recipe) -> Recipe:
    """Recipes that differ only in their vote store the same points."""
    return replace(recipe, neighbors=1, vote="plain")
