"""Moves the prototypes that do least to where rows are misclassified, whatever their class.

Gradients cannot carry a prototype across another class's ground, or give a hard class more of them.
"""

import numpy as np
import torch

from protoc.training.protonn.loss import kernel_weights

# A share of the vote that the true class always has, so that no one row decides a worth.
FLOOR = 0.01


def worth(
    points: torch.Tensor, truth: torch.Tensor, prototypes: torch.Tensor, classes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss that each prototype's removal would add, and each point's chance of being right."""
    added, chances = torch.zeros_like(prototypes[:, 0]), []
    for some_points, some_truth in zip(points.split(256), truth.split(256), strict=True):
        shares = kernel_weights(some_points, prototypes)
        shares /= shares.sum(0)
        own = shares * (classes[:, None] == some_truth)
        chance = own.sum(0)
        without = (chance + FLOOR - own).div_(1 + FLOOR - shares).log_()
        added += ((chance + FLOOR) / (1 + FLOOR)).log().sum() - without.sum(1)
        chances.append(chance)
    return added, torch.cat(chances)


def least_useful(worths: torch.Tensor, classes: torch.Tensor, count: int) -> list[int]:
    """Up to `count` prototypes that can go.

    Each of two twins looks useless while the other is there, so no class loses more than half.
    """
    owners, spare = classes.tolist(), (torch.bincount(classes) // 2).tolist()
    chosen: list[int] = []
    for index in worths.argsort(stable=True).tolist():
        if len(chosen) < count and spare[owners[index]] > 0:
            spare[owners[index]] -= 1
            chosen.append(index)
    return chosen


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
    moved = least_useful(worths, classes, min(count, len(points)))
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
