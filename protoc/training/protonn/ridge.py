"""The solver for small and noisy tables: W and B stay where they start, and Z is solved exactly.

That is kernel ridge regression on the prototypes, a close relative of the RBF support-vector
machine. With so little to fit, it overfits less than the joint solver does.
"""

from collections.abc import Callable

import numpy as np
import torch

from protoc.model.parts import Vote
from protoc.training.fit import Fit
from protoc.training.grids import Grid, to_layer, to_prototypes
from protoc.training.protonn.recipe import Recipe
from protoc.training.protonn.sparsity import hard_threshold, weight_mask
from protoc.training.protonn.start import class_clusters, first_projection
from protoc.training.rows import Rows

DEFAULT_GAMMA = 1.2
MAX_ROWS = 20_000
# A penalty on Z's own size. Large scores that cancel would not survive rounding to bytes.
SIZE_PENALTY = 0.01


def fit_ridge(
    rows: Rows, recipe: Recipe, rng: np.random.Generator, on_progress: Callable[[float], None]
) -> Fit:
    gains, gamma = rows.gains(recipe.relevance), recipe.gamma or DEFAULT_GAMMA
    weights = first_projection(rows, recipe, 1, rng)
    weights *= weight_mask(weights * gains * rows.tensor(rows.deviation), recipe)
    weight_grid = Grid.for_weights(weights, gains, recipe.bits_w)
    weights = weight_grid(weights)
    points = hard_threshold(class_clusters(rows, recipe, weights, rng)[0], recipe.density_b)
    point_grid = Grid.for_points(points, recipe.bits_b) if recipe.density_b == 1 else None
    edge = point_grid.bounds[1].item() if point_grid else torch.inf
    points = point_grid(points) if point_grid else points

    def kernel(embedded: torch.Tensor) -> torch.Tensor:
        distances = torch.cdist(embedded.clamp(-edge, edge), points).square_()
        return distances.mul_(-(gamma**2)).clamp_(min=-20).exp_().double()

    gram = recipe.penalty * kernel(points)
    gram.diagonal().add_(SIZE_PENALTY * (1 + recipe.penalty))
    moments = gram.new_zeros(len(points), rows.n_classes)
    chosen, row_weights = rng.permutation(len(rows))[:MAX_ROWS], rows.weights
    for part in np.array_split(chosen, -(-len(chosen) // 2000)):
        values = kernel(rows.standardized(part, recipe.relevance) @ weights.T)
        weighted = values.T * rows.tensor(row_weights[part])
        gram += weighted @ values
        moments += weighted @ rows.tensor(np.eye(rows.n_classes)[rows.classes[part]]).double()
    ballots = hard_threshold(torch.linalg.solve(gram, moments), recipe.density_z)
    on_progress(1)
    return Fit(
        (to_layer(weights, torch.zeros_like(weights[:, 0]), rows.mean, gains, weight_grid),),
        to_prototypes(points, point_grid),
        Vote(ballots.cpu().numpy(), gamma),
    )
