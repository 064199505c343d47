"""Starts the prototypes at the centres of each class's clusters."""

import numpy as np
import torch

from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

ROWS_PER_CLUSTER = 20
LLOYD_ROUNDS = 4


def class_clusters(
    rows: Rows, recipe: Recipe, weights: torch.Tensor, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Prototypes from k-means within each class, and their classes."""
    shares = allot(np.bincount(rows.classes, minlength=rows.n_classes), recipe.prototypes)
    centres = []
    for index in np.flatnonzero(shares):
        members = rng.permutation(np.flatnonzero(rows.classes == index))
        members = members[: 100 + ROWS_PER_CLUSTER * shares[index]]
        points = rows.standardized(members, recipe.relevance) @ weights.T
        centres.append(_k_means(points, int(shares[index])))
    return torch.cat(centres), rows.tensor(np.repeat(np.arange(rows.n_classes), shares))


def allot(counts: np.ndarray, prototypes: int) -> np.ndarray:
    """A prototype for each class that has rows, and the rest by the root of its other rows."""
    present = counts > 0
    claims = np.sqrt(counts - present) + 1e-9 * present
    ends = np.round(np.cumsum(claims) / claims.sum() * (prototypes - present.sum()))
    return present + np.diff(ends, prepend=0).astype(np.int64)


def _k_means(points: torch.Tensor, count: int) -> torch.Tensor:
    centres = points[torch.arange(count) % len(points)]
    for _ in range(LLOYD_ROUNDS):
        nearest = torch.cdist(centres, points).argmin(0)
        member = (nearest == torch.arange(count, device=points.device)[:, None]).float()
        sizes = member.sum(1, keepdim=True)
        centres = torch.where(sizes > 0, member @ points / sizes.clamp(min=1), centres)
    return centres
