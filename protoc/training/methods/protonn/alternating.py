"""The published solver: Algorithm 1 of Gupta et al., "ProtoNN", ICML 2017.

It minimises the squared error of `Σ_j z_j · exp(−γ²‖Wx − b_j‖²)` against one-hot labels, over Z,
B and W in turn, by stochastic gradient steps that are each followed by hard thresholding.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from protoc.model.parts import Vote
from protoc.training.parts.batches import Batches
from protoc.training.parts.embeddings.projection import (
    first_projection,
    hard_threshold,
)
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.grids import to_layer, to_prototypes
from protoc.training.parts.prototypes.clusters import class_clusters
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

BATCH = 128
# One table's turn is a few stretches of steps. The t-th stretch has the step size η₀ / t.
STRETCHES, STRETCH_STEPS = 3, 10
ARMIJO_BATCHES = 2
ARMIJO_DECREASE = 0.5

Tables = dict[str, torch.Tensor]
Batch = tuple[torch.Tensor, torch.Tensor]


def fit_alternating(
    rows: Rows, recipe: Recipe, rng: np.random.Generator, on_progress: Progress
) -> Fit:
    densities = {"z": recipe.density_z, "b": recipe.density_b, "w": recipe.density_w}
    gaussian = rng.standard_normal((recipe.width, rows.n_features)) / rows.n_features**0.5
    w = rows.tensor(gaussian * (rows.deviation > 0))
    if recipe.init == "lmnn":
        w = first_projection(rows, recipe, recipe.width**0.5, rng)
    w = hard_threshold(w, recipe.density_w)
    b, classes = class_clusters(rows, recipe, w, rng)
    z = rows.tensor(np.eye(rows.n_classes))[classes]
    projected = rows.standardized(rows.sample[:2000], recipe.relevance) @ w.T
    gamma = recipe.gamma or 2.5 / (torch.cdist(projected, b).median().item() or 1)

    tables = {
        "w": w,
        "b": hard_threshold(b, densities["b"]),
        "z": hard_threshold(z, densities["z"]),
    }
    batches = Batches(rows, recipe, rng, BATCH, is_quick=True)
    sizes = dict.fromkeys(tables, 1.0)
    rounds = max(recipe.steps // (len(tables) * STRETCHES * STRETCH_STEPS), 1)
    for number in range(rounds):
        for name, density in densities.items():
            sizes[name] = _take_turn(tables, name, density, gamma, batches, sizes[name])
        on_progress((number + 1) / rounds)

    w, gains = tables["w"], rows.gains(recipe.relevance)
    return Fit(
        (to_layer(w, torch.zeros_like(w[:, 0]), rows.mean, gains, None),),
        to_prototypes(tables["b"], None),
        Vote(tables["z"].double().cpu().numpy(), gamma),
    )


def squared_loss(tables: Tables, gamma: float, batch: Batch) -> torch.Tensor:
    x, targets = batch
    projected, b = x @ tables["w"].T, tables["b"]
    distances = projected.square().sum(1, keepdim=True) - 2 * projected @ b.T + b.square().sum(1)
    scores = (-(gamma**2) * distances).clamp(-30, 0).exp() @ tables["z"]
    return (scores - targets).square().sum(1).mean()


def armijo_step(
    loss: Callable[[torch.Tensor], torch.Tensor], table: torch.Tensor, density: float, size: float
) -> float:
    """Halve `size` until a thresholded step gains a fair share of what the gradient promises."""
    gradient, before = _gradient(loss, table), loss(table)
    for _ in range(30):
        after = hard_threshold(table - size * gradient, density)
        if loss(after) <= before - ARMIJO_DECREASE * (gradient * (table - after)).sum():
            break
        size /= 2
    return size


def _take_turn(
    tables: Tables, name: str, density: float, gamma: float, batches: Batches, size: float
) -> float:
    """Improve one table with the others fixed. Returns its first step size."""

    def loss(batch: Batch, table: torch.Tensor) -> torch.Tensor:
        return squared_loss(tables | {name: table}, gamma, batch)

    drawn = [batches.draw_labelled() for _ in range(ARMIJO_BATCHES)]
    x, targets = map(torch.cat, zip(*drawn, strict=True))
    watched, table = partial(loss, (x, targets)), tables[name]
    size = armijo_step(watched, table, density, min(2 * size, 1e4))
    for step in range(STRETCHES * STRETCH_STEPS):
        gradient = _gradient(partial(loss, batches.draw_labelled()), table)
        table = hard_threshold(table - size / (1 + step // STRETCH_STEPS) * gradient, density)
    # Armijo's rule vouches for the first step only. If later ones diverge, the turn is void.
    if not watched(table) <= 1.2 * watched(tables[name]):
        return size / 4
    tables[name] = table
    return size


def _gradient(loss: Callable[[torch.Tensor], torch.Tensor], table: torch.Tensor) -> torch.Tensor:
    variable = table.detach().requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(loss(variable), variable)[0]
