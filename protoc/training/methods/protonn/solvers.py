"""Runs a recipe's solver, in a way that gives the same model every time on one computer."""

from collections.abc import Callable

import numpy as np
import torch

from protoc.training.methods.lmnn.axes import axes_work
from protoc.training.methods.protonn.alternating import fit_alternating
from protoc.training.methods.protonn.costs import training_work
from protoc.training.methods.protonn.joint import batch_size, fit_joint
from protoc.training.methods.protonn.recipe import Recipe
from protoc.training.methods.protonn.ridge import fit_ridge
from protoc.training.parts.fit import Fit
from protoc.training.parts.rows import Rows

_SOLVERS = {"joint": fit_joint, "ridge": fit_ridge, "alternating": fit_alternating}


def solve(
    rows: Rows, recipe: Recipe, seed: int, on_progress: Callable[[float], None] = lambda done: None
) -> Fit:
    # Only the published solver needs autograd, whose bookkeeping slows every small operation.
    with torch.no_grad() if recipe.solver == "alternating" else torch.inference_mode():
        return _SOLVERS[recipe.solver](rows, recipe, np.random.default_rng(seed), on_progress)


def work(rows: Rows, recipe: Recipe) -> float:
    """What `solve` will cost, in the unit of `Method.work`."""
    start = axes_work(rows, recipe.width, recipe.relevance) if recipe.init == "lmnn" else 0
    return start + training_work(
        recipe, len(rows), rows.n_features, batch_size(len(rows), recipe.steps)
    )
