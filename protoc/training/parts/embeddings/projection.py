"""A single matrix, W: where it starts, and which of its entries stay other than zero."""

import math

import numpy as np
import torch

from protoc.backends import LayerOutline
from protoc.model.layers import Linear
from protoc.training.parts.embeddings.metric_learning import LearnedAxes
from protoc.training.parts.grids import Grid, to_layer
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe


def layer_outline(rows: Rows, recipe: Recipe) -> LayerOutline:
    shape = rows.n_features, recipe.width, recipe.bits_w
    return LayerOutline(*shape, features=recipe.features, density=recipe.density_w)


def first_projection(
    rows: Rows, recipe: Recipe, norm: float, rng: np.random.Generator
) -> torch.Tensor:
    """A W under which the rows have a root-mean-square length of `norm`."""
    axes = rows.axes(recipe.relevance)[: recipe.width]
    if recipe.init == "lmnn":
        axes = LearnedAxes.asked(recipe).of(rows)
    # A dimension beyond the features' own starts small, and learns to hold a bias.
    spare = rng.standard_normal((recipe.width - len(axes), rows.n_features))
    weights = torch.cat([axes, rows.tensor(spare) * 0.1 / rows.n_features**0.5])
    points = rows.standardized(rows.sample[:2000], recipe.relevance) @ weights.T
    return weights * norm / points.square().sum(1).mean().sqrt().clamp(min=1e-3)


def fixed_layer(rows: Rows, recipe: Recipe, weights: torch.Tensor) -> Linear:
    """Bytes are fine enough to leave to the quantizer, and the float metric then stays exact."""
    gains = rows.gains(recipe.relevance)
    grid = Grid.for_weights(weights, gains, recipe.bits_w) if recipe.bits_w < 8 else None
    return to_layer(weights, torch.zeros_like(weights[:, 0]), rows.mean, gains, grid)


def used_features(rows: Rows, recipe: Recipe) -> torch.Tensor:
    """A mask of the features that the first principal axes lean on most."""
    return weight_mask(rows, rows.axes(recipe.relevance)[: recipe.width], recipe)[0]


def largest(scores: torch.Tensor, count: int) -> torch.Tensor:
    """A mask of the `count` highest scores."""
    mask = torch.zeros(scores.numel(), dtype=torch.bool, device=scores.device)
    mask[scores.flatten().topk(min(count, scores.numel())).indices] = True
    return mask.view(scores.shape)


def hard_threshold(values: torch.Tensor, density: float) -> torch.Tensor:
    """The nearest table in which at most that share of the entries is not zero."""
    return (
        values
        if density == 1
        else values * largest(values.abs(), _entries(density, values.numel()))
    )


def on_the_way(target: float, start: float, done: float) -> float:
    """Cubic pruning (Zhu and Gupta, 2017): fast while there is plenty to spare, then slowly."""
    return target + (start - target) * (1 - min(max(done, 0), 1)) ** 3


def weight_mask(rows: Rows, weights: torch.Tensor, recipe: Recipe, done: float = 1) -> torch.Tensor:
    """The weights to keep when the share `done` of pruning is over, by their effect on the rows.

    What a sparse table costs depends on where its zeros fall, so at the end pruning goes on until
    the real table is no larger than the planned one.
    """
    effects = weights * rows.gains(recipe.relevance) * rows.tensor(rows.deviation)
    features = round(on_the_way(recipe.features, rows.n_features, done))
    entries = _entries(on_the_way(recipe.density_w, 1, done), effects.numel())
    planned = rows.backend.planned_weight_bytes(layer_outline(rows, recipe))
    while True:
        mask = largest(effects.norm(dim=0), features).expand_as(effects)
        if recipe.density_w < 1:
            mask = mask & largest(effects.abs() * mask, entries)
        if done < 1 or min(features, entries) == 1:
            return mask
        if rows.backend.weight_bytes(mask.cpu().numpy(), recipe.bits_w) <= planned:
            return mask
        if recipe.density_w < 1:
            entries -= -(-entries // 100)
        else:
            features -= -(-features // 100)


def _entries(density: float, size: int) -> int:
    """How many of a table's `size` entries may be other than zero."""
    return max(math.floor(density * size + 1e-9), 1)
