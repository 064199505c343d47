"""Chooses which entries of a table stay other than zero."""

import torch

from protoc.training.methods.protonn.costs import planned_weight_bytes, weight_bytes
from protoc.training.methods.protonn.recipe import Recipe, cap


def largest(scores: torch.Tensor, count: int) -> torch.Tensor:
    """A mask of the `count` highest scores."""
    mask = torch.zeros(scores.numel(), dtype=torch.bool, device=scores.device)
    mask[scores.flatten().topk(min(count, scores.numel())).indices] = True
    return mask.view(scores.shape)


def hard_threshold(values: torch.Tensor, density: float) -> torch.Tensor:
    """The nearest table in which at most that share of the entries is not zero."""
    return values if density == 1 else values * largest(values.abs(), cap(density, values.numel()))


def on_the_way(target: float, start: float, done: float) -> float:
    """Cubic pruning (Zhu and Gupta, 2017): fast while there is plenty to spare, then slowly."""
    return target + (start - target) * (1 - min(max(done, 0), 1)) ** 3


def weight_mask(effects: torch.Tensor, recipe: Recipe, done: float = 1) -> torch.Tensor:
    """The weights to keep when the share `done` of pruning is over, given each one's effect.

    What a sparse table costs depends on where its zeros fall, so at the end pruning goes on until
    the real table is no larger than the planned one.
    """
    n_features = effects.shape[1]
    features = round(on_the_way(recipe.features, n_features, done))
    entries = cap(on_the_way(recipe.density_w, 1, done), effects.numel())
    planned = planned_weight_bytes(recipe, n_features)
    while True:
        mask = largest(effects.norm(dim=0), features).expand_as(effects)
        if recipe.density_w < 1:
            mask = mask & largest(effects.abs() * mask, entries)
        if done < 1 or min(features, entries) == 1:
            return mask
        if weight_bytes(mask.cpu().numpy(), recipe.bits_w) <= planned:
            return mask
        if recipe.density_w < 1:
            entries -= -(-entries // 100)
        else:
            features -= -(-features // 100)
