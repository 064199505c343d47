"""Runs a recipe's solver, in a way that gives the same model every time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from protoc.errors import InputError
from protoc.training.costs import training_work
from protoc.training.protonn.alternating import fit_alternating
from protoc.training.protonn.joint import batch_size, fit_joint
from protoc.training.protonn.ridge import fit_ridge
from protoc.training.recipe import Fit, Recipe
from protoc.training.rows import Rows

_SOLVERS = {"joint": fit_joint, "ridge": fit_ridge, "alternating": fit_alternating}


def solve(
    rows: Rows, recipe: Recipe, seed: int, on_progress: Callable[[float], None] = lambda done: None
) -> Fit:
    # Only the published solver needs autograd, whose bookkeeping slows every small operation.
    with torch.no_grad() if recipe.solver == "alternating" else torch.inference_mode():
        return _SOLVERS[recipe.solver](rows, recipe, np.random.default_rng(seed), on_progress)


def work(rows: Rows, recipe: Recipe) -> float:
    """What `solve` will cost, in the unit of `training_work`."""
    return training_work(recipe, len(rows), rows.n_features, batch_size(len(rows), recipe.steps))


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads would change the order of sums, and so the model. They gain little at this size."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


def check_device(device: str) -> None:
    if device.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f'"{device}" is not a device. Give cpu, cuda, or cuda:N for one of many.')
    try:
        torch.zeros(1, device=device)
    except (AssertionError, RuntimeError):
        raise InputError(
            f"This torch cannot use {device}. Install a CUDA build of torch on a machine with an "
            "NVIDIA GPU, or leave --device out."
        ) from None
