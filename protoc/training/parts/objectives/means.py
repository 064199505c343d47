"""Class means that follow a moving embedding, and the loss that draws each row to its own.

Mensink et al., "Distance-Based Image Classification", 2013.
Guerriero, Caputo and Mensink, "DeepNCM: Deep Nearest Class Mean Classifiers", 2018.
"""

import torch
from torch.nn import functional


class RunningMeans:
    """Each class's mean, kept up in one of three ways.

    online        `μ ← (n·μ + point) / (n + 1)`, for each point in turn
    condensation  the same, but each epoch starts with n back at 1
    decay         `μ ← α·μ + (1 − α)·batch mean`, for the classes in the batch
    """

    def __init__(self, update: str, values: torch.Tensor, decay: float) -> None:
        self.update, self.values, self.decay = update, values, decay
        self.counts = torch.zeros_like(values[:, :1])

    def start_epoch(self) -> None:
        if self.update == "condensation":
            self.counts.clamp_(max=1)

    def add(self, points: torch.Tensor, classes: torch.Tensor) -> None:
        member = functional.one_hot(classes, len(self.values)).to(points).T
        added = member.sum(1, keepdim=True)
        self.counts += added
        shares = added / self.counts.clamp(min=1)
        if self.update == "decay":
            # A class's first batch has no earlier mean to decay.
            shares = torch.where(self.counts > added, (1 - self.decay) * (added > 0), shares)
        self.values = self.values.lerp(member @ points / added.clamp(min=1), shares)


def mean_losses(
    points: torch.Tensor,
    means: torch.Tensor,
    classes: torch.Tensor,
    squared: bool,
    temperature: float,
) -> torch.Tensor:
    """Each row's cross-entropy, with its distances to the means as negative logits."""
    distances = squared_distances(points, means)
    if not squared:
        distances = distances.clamp(min=1e-6).sqrt()
    return functional.cross_entropy(distances / -temperature, classes, reduction="none")


def squared_distances(points: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    lengths = points.square().sum(1, keepdim=True) + others.square().sum(1)
    return torch.addmm(lengths, points, others.T, alpha=-2)
