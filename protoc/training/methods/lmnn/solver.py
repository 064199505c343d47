"""The published solver: sub-gradient steps on a working set, projected onto the PSD cone."""

import numpy as np

from protoc.training.methods.lmnn.neighbors import impostors
from protoc.training.methods.lmnn.objective import Objective

# The working set also holds the pairs that are within this factor of violating a margin.
SLACK = 1.1
# A scan is followed by this many steps at first, and then by twice as many each time.
FIRST_STRETCH, LONGEST_STRETCH = 6, 50
# The first step changes M by this share. A step grows when it helps and shrinks when it does not.
FIRST_STEP, GROWTH, SHRINKAGE = 0.05, 1.2, 0.5
SMALLEST_STEP = 1e-4
# The descent is over when a scan and its stretch gain less than this share of the loss.
TOLERANCE = 3e-4


def minimize(objective: Objective, forms: np.ndarray, steps: int, rank: int | None) -> np.ndarray:
    """The matrices M after at most that many steps.

    Given their `rank`, the steps are taken on L, where M = LᵀL, which cannot raise it.
    """
    size, stretch = FIRST_STEP, FIRST_STRETCH
    while steps > 0:
        reach = SLACK * objective.margins(forms).max(axis=1)
        objective.watch(impostors(objective.x, objective.classes, factors(forms, rank), reach))
        loss, gradient = objective(forms)
        before, size = loss, max(size, 10 * SMALLEST_STEP)
        for _ in range(min(stretch, steps)):
            moved = _stepped(forms, gradient, size, rank)
            new_loss, new_gradient = objective(moved)
            if new_loss < loss:
                forms, loss, gradient = moved, new_loss, new_gradient
                size = min(size * GROWTH, FIRST_STEP)
            elif (size := size * SHRINKAGE) < SMALLEST_STEP:
                break
        if before - loss <= TOLERANCE * before:
            break
        steps, stretch = steps - stretch, min(2 * stretch, LONGEST_STRETCH)
    return forms


def nearest_psd(forms: np.ndarray) -> np.ndarray:
    roots = factors(forms)
    return roots.mT @ roots


def factors(forms: np.ndarray, rank: int | None = None) -> np.ndarray:
    """For each M, the L of that many rows whose LᵀL is nearest to it."""
    values, vectors = np.linalg.eigh(forms)
    return (np.sqrt(values.clip(0))[..., None] * vectors.mT)[..., ::-1, :][..., :rank, :]


def _stepped(forms: np.ndarray, gradient: np.ndarray, size: float, rank: int | None) -> np.ndarray:
    """A step that changes M by about the share `size`."""
    if rank is None:
        return nearest_psd(forms - size * _scaled_like(gradient, forms))
    roots = factors(forms, rank)
    roots = roots - size / 2 * _scaled_like(roots @ gradient, roots)
    return roots.mT @ roots


def _scaled_like(direction: np.ndarray, values: np.ndarray) -> np.ndarray:
    return direction * np.linalg.norm(values) / (np.linalg.norm(direction) or 1)
