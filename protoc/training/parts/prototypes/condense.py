"""Stands a few prototypes in for many labelled points, for a vote of the nearest."""

from dataclasses import replace

import numpy as np
import torch

from protoc.model.clusters import class_centres
from protoc.model.parts import Prototypes
from protoc.training.parts.grids import Grid, to_prototypes
from protoc.training.parts.prototypes.clusters import allot
from protoc.training.parts.prototypes.learned import REFINING_BATCH, refine
from protoc.training.parts.prototypes.select import MAX_POINTS, select
from protoc.training.recipe import Recipe

NOISE, STEPS = 0.4, 1500
# A Gaussian vote falls to exp(−SHARPNESS) at the usual distance to the nearest prototype.
SHARPNESS = 2.0


def condense(
    points: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
    metrics: np.ndarray | None = None,
) -> tuple[Prototypes, np.ndarray, float]:
    """The recipe's prototypes, their classes, and a gamma that suits a Gaussian vote among them.

    `select` keeps some of the points, with their row numbers. `cluster` takes the centres of each
    class's clusters, and `refine` then moves those to where they classify best. Coarse prototypes
    lie on a grid around zero, so the points should be centred. `metrics` is as in `Model`.
    """
    points, count, how = points.astype(np.float32), recipe.prototypes, recipe.condense
    bits, numbers = recipe.coarse_bits, None
    if count >= len(points):
        numbers = np.arange(len(points))
    elif how == "select":
        numbers = select(points, classes, weights, count, rng)
    if numbers is None:
        shares = allot(np.ceil(np.bincount(classes, weights)), count)
        kept, own = class_centres(points, classes, shares, rng)
    else:
        kept, own = points[numbers], classes[numbers]

    gamma = (SHARPNESS / _usual_distance(points, kept, rng)) ** 0.5
    if how == "refine" and numbers is None:
        problem = gamma * points, classes, weights, metrics
        moved = refine(*problem, gamma * kept, own, recipe, rng)
        return to_prototypes(moved.points, moved.grid, gamma), moved.loss.classes.numpy(), gamma
    tensor = torch.as_tensor(kept)
    prototypes = to_prototypes(tensor, Grid.for_points(tensor, bits) if bits else None)
    return replace(prototypes, row_numbers=numbers), own, gamma


def condensing_work(n_points: int, recipe: Recipe) -> float:
    """What `condense` will take, in the unit of `Effort`."""
    width, count, how = recipe.width, recipe.prototypes, recipe.condense
    if count >= n_points:
        return 0.02
    if how == "select":
        return 0.05 + count * (1e-4 + min(n_points, MAX_POINTS) * (1 + width / 32) * 1.2e-7)
    clustering = 0.05 + n_points * (1e-5 + count * width * 2e-11)
    step = 4e-4 + 1.15e-9 * REFINING_BATCH * count * (7 + 0.2 * width)
    return clustering + (recipe.steps * step + count * 6e-4 if how == "refine" else 0)


def _usual_distance(points: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> float:
    """The mean squared distance to the nearest prototype that is not the point itself."""
    some = points[rng.permutation(len(points))[:256]]
    distances = Prototypes(kept)(some)
    apart = distances > 1e-9 * distances.max()
    nearest = distances.min(axis=1, where=apart, initial=distances.max())
    return float(nearest.mean()) or 1.0
