"""Moves prototypes to where a soft vote among them classifies best.

That is stochastic neighbour compression (Kusner et al., ICML 2014). Its loss is ProtoNN's with the
projection held still, so it also borrows ProtoNN's relocation of the idle prototypes.
"""

import numpy as np
import torch

from protoc.training.parts.grids import Grid
from protoc.training.parts.objectives.vote import LOWEST_EXPONENT, VoteLoss, kernel_weights
from protoc.training.parts.optimizers import Adam, one_cycle
from protoc.training.parts.prototypes.relocation import relocate

BATCH = 128
RATE = 0.06
RELOCATED_SHARE, RELOCATION_POINTS = 0.3, 4000
ROUNDS = 25
RELOCATE_AT = range(3, 14, 2)
ROUND_FROM, FREEZE_FROM = 15, 20


@torch.no_grad()
def refine(
    points: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    metrics: np.ndarray | None,
    start: np.ndarray,
    start_classes: np.ndarray,
    bits: int | None,
    noise: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[torch.Tensor, np.ndarray, Grid | None]:
    """The prototypes, their classes and their grid, in a space where gamma is 1.

    `noise` is the length of the blur, as a share of the usual distance to the nearest prototype.
    """
    x, truth = torch.as_tensor(points, dtype=torch.float32), torch.as_tensor(classes)
    adam, own = Adam(torch.as_tensor(start, dtype=torch.float32)), torch.tensor(start_classes)
    [prototypes], [gradient], [rates] = adam.values, adam.gradients, adam.rates
    rates.fill_(RATE)
    n_classes, chances = int(classes.max()) + 1, weights / weights.sum()
    forms = None if metrics is None else torch.as_tensor(metrics.mT @ metrics, dtype=torch.float32)
    usual = torch.cdist(x[:: -(-len(x) // 500)], prototypes).amin(1).square().mean()
    blur, one_hot = noise * (usual / x.shape[1]).sqrt(), torch.eye(n_classes)
    grid, edge = None, torch.inf

    def draw(count: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        chosen = torch.as_tensor(rng.choice(len(x), count, p=chances))
        shifts = torch.as_tensor(rng.standard_normal((count, x.shape[1]), np.float32))
        return x[chosen], (x[chosen] + blur * shifts).clamp_(-edge, edge), truth[chosen]

    for number in range(ROUNDS):
        if number in RELOCATE_AT:
            moves = int(RELOCATED_SHARE * (1 - number / ROUND_FROM) * len(own))
            relocate(*draw(min(RELOCATION_POINTS, 4 * len(x))), prototypes, own, moves, rng)
        if bits and number == ROUND_FROM:
            grid = Grid.for_points(prototypes, bits)
            edge = grid.bounds[1].item()
        if grid and grid.bits < 7 and number >= FREEZE_FROM:
            # A value that hovers between two steps would end on either.
            rates *= torch.as_tensor(rng.random(rates.shape) > 1 / (ROUNDS - number))
        prototypes.clamp_(-edge, edge)

        loss = VoteLoss(own, n_classes)
        turn = range(steps * number // ROUNDS, steps * (number + 1) // ROUNDS)
        _, blurred, labels = draw(len(turn) * BATCH)
        for step, batch, answers in zip(
            turn, blurred.split(BATCH), labels.split(BATCH), strict=False
        ):
            rounded = grid(prototypes) if grid else prototypes
            gradient.copy_(slope(loss, batch, one_hot[answers], rounded, forms))
            adam.step(one_cycle(step / steps))
    return prototypes, own.numpy(), grid


def slope(
    loss: VoteLoss,
    points: torch.Tensor,
    targets: torch.Tensor,
    prototypes: torch.Tensor,
    forms: torch.Tensor | None,
) -> torch.Tensor:
    """Half the loss's gradient in the prototypes. `forms` holds LᵀL for each class's metric L."""
    if forms is None:
        return loss.in_prototypes(kernel_weights(points, prototypes), points, prototypes, targets)
    own = forms[loss.classes]
    leaning = (own @ prototypes[:, :, None])[:, :, 0]
    exponents = 2 * leaning @ points.T - (leaning * prototypes).sum(1, keepdim=True)
    exponents -= (points @ forms * points).sum(2)[loss.classes]
    weights = exponents.sub_(exponents.amax(0)).clamp_(min=LOWEST_EXPONENT).exp_()
    return (own @ loss.in_prototypes(weights, points, prototypes, targets)[:, :, None])[:, :, 0]
