"""Moves the prototypes that do least to where rows are misclassified, whatever their class.

Gradients cannot carry a prototype across another class's ground, or give a hard class more of them.
"""

import numpy as np
import torch

from protoc.training.parts.objectives.vote import kernel_weights

# Added to every chance, so that no single row decides a prototype's worth.
FLOOR = 0.01


def worth(
    points: torch.Tensor, truth: torch.Tensor, prototypes: torch.Tensor, classes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss that each prototype's removal would add, and each point's chance of being right."""
    added, chances = torch.zeros_like(prototypes[:, 0]), []
    for some_points, some_truth in zip(points.split(256), truth.split(256), strict=True):
        weights = kernel_weights(some_points, prototypes)
        is_own = classes[:, None] == some_truth
        chance = (weights * is_own).sum(0) / weights.sum(0)
        without = _sums_of_others(weights * is_own).div_(_sums_of_others(weights))
        added += (chance + FLOOR).log().sum() - without.add_(FLOOR).log_().sum(1)
        chances.append(chance)
    return added, torch.cat(chances)


def least_useful(
    worths: torch.Tensor, prototypes: torch.Tensor, classes: torch.Tensor, count: int
) -> list[int]:
    """Up to `count` prototypes that can go.

    Each of two twins looks useless while the other is there, and losing both would strand their
    rows. So a prototype goes only if the nearest one of its class stays.
    """
    distances = torch.cdist(prototypes, prototypes).fill_diagonal_(torch.inf)
    gaps, twins = distances.masked_fill_(classes[:, None] != classes, torch.inf).min(1)
    twin_of, staying = twins.tolist(), set(gaps.isinf().nonzero()[:, 0].tolist())
    going: set[int] = set()
    for index in worths.argsort(stable=True)[: 2 * count].tolist():
        if len(going) < count and index not in staying and twin_of[index] not in going:
            going.add(index)
            staying.add(twin_of[index])
    return sorted(going)


def relocate(
    points: torch.Tensor,
    noisy_points: torch.Tensor,
    truth: torch.Tensor,
    prototypes: torch.Tensor,
    classes: torch.Tensor,
    count: int,
    rng: np.random.Generator,
) -> None:
    """Change up to `count` of the prototypes and their classes, in place."""
    worths, chances = worth(noisy_points, truth, prototypes, classes)
    moved = least_useful(worths, prototypes, classes, min(count, len(points)))
    if not moved:
        return
    # A row with no chance at all is more likely mislabelled than short of a prototype.
    need = ((1 - chances).clamp(min=1e-6) * (chances + 0.02).sqrt()).double().cpu().numpy()
    needy = rng.choice(len(points), len(moved), replace=False, p=need / need.sum()).tolist()

    distances = torch.cdist(points[needy], prototypes)
    distances[truth[needy][:, None] != classes] = torch.inf
    distances[:, moved] = torch.inf
    prototypes[moved] = (points[needy] + prototypes[distances.argmin(1)]) / 2
    classes[moved] = truth[needy]


def _sums_of_others(weights: torch.Tensor) -> torch.Tensor:
    """For each entry, the sum of the rest of its column.

    Subtracting would leave only rounding error beside an entry that dwarfs the rest.
    """
    largest, place = weights.max(0, keepdim=True)
    rest = weights.scatter(0, place, 0).sum(0, keepdim=True)
    return (rest + largest - weights).scatter_(0, place, rest)
