"""Starts the prototypes at the centres of each class's clusters."""

import numpy as np
import torch

from protoc.model.clusters import class_centres
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

# A class is clustered on this many of its rows, and on so many more for each of its prototypes.
LEAST_ROWS, ROWS_PER_CLUSTER = 100, 20


def allot(counts: np.ndarray, prototypes: int) -> np.ndarray:
    """A prototype for each class that has rows, and the rest by the root of its other rows."""
    present = counts > 0
    claims = np.sqrt(counts - present) + 1e-9 * present
    ends = np.round(np.cumsum(claims) / claims.sum() * (prototypes - present.sum()))
    return present + np.diff(ends, prepend=0).astype(np.int64)


def exact_centres(
    points: torch.Tensor, classes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> torch.Tensor:
    """Just `counts[c]` centres for each class c in turn. One with too few points repeats some."""
    centres, own = class_centres(points.cpu().numpy(), classes, counts, rng)
    chosen = [np.resize(np.flatnonzero(own == c), count) for c, count in enumerate(counts) if count]
    return torch.as_tensor(centres[np.concatenate(chosen)]).to(points)


def class_clusters(
    rows: Rows, recipe: Recipe, weights: torch.Tensor, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """The recipe's prototypes among the rows as `weights` project them, and their classes."""
    counts = allot(np.bincount(rows.classes, minlength=rows.n_classes), recipe.prototypes)
    members = [
        rng.permutation(np.flatnonzero(rows.classes == index))[
            : LEAST_ROWS + ROWS_PER_CLUSTER * count
        ]
        for index, count in enumerate(counts)
    ]
    points = torch.cat([rows.standardized(own, recipe.relevance) @ weights.T for own in members])
    centres = exact_centres(points, rows.classes[np.concatenate(members)], counts, rng)
    return centres, rows.tensor(np.arange(rows.n_classes).repeat(counts))
