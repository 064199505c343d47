"""Trains a network on a method's loss, and leaves it on the chip's grids.

0 ── learn in floats ── train through the rounding and the ceilings ── freeze ── 1
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from protoc.training.methods.deep.batches import Batches
from protoc.training.methods.deep.muon import Muon
from protoc.training.methods.deep.network import Block, Network
from protoc.training.parts.adam import Adam
from protoc.training.parts.fit import Progress

# The angle by which a row of weights turns in a step, and Adam's rate for everything else.
TURN, LINEAR_TURN, RATE = 0.05, 0.015, 0.02
WARM_UP = 0.03

# Training is cut into rounds, and whatever is not a gradient step happens between them.
ROUNDS = 50
ROUND_FROM, FREEZE_FROM = 30, 43
CEILING_BATCHES = 4


class Objective(ABC):
    """A method's loss, with whatever it keeps track of. `learned` tensors follow its gradient."""

    learned: Sequence[torch.Tensor] = ()

    @abstractmethod
    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        """A loss for each point of a batch, which is minus the log of a chance of being right."""

    def after(self, step: int) -> None:
        return


def descend(
    network: Network, objective: Objective, batches: Batches, steps: int, on_progress: Progress
) -> None:
    descent = _Descent(network, objective, batches.rng)
    for number in range(ROUNDS):
        if number == ROUND_FROM:
            network.impose_grids(torch.cat([batches.draw()[0] for _ in range(CEILING_BATCHES)]))
        if number >= FREEZE_FROM:
            descent.freeze(1.5 / (ROUNDS - number))
        for step in range(steps * number // ROUNDS, steps * (number + 1) // ROUNDS):
            x, rows = batches.draw()
            losses = objective.losses(network(x), rows, step)
            batches.record(rows, losses.detach())
            descent.step(losses.mean(), min((step + 1) / steps / WARM_UP, 1 - step / steps))
            objective.after(step)
        on_progress((number + 1) / ROUNDS)
    network.training = False


class _Descent:
    """Muon moves the matrices, and Adam everything else."""

    def __init__(self, network: Network, objective: Objective, rng: np.random.Generator) -> None:
        self.blocks, self.rng = network.blocks, rng
        self.turn = TURN if len(self.blocks) > 1 else LINEAR_TURN
        self.muons = [Muon(block.weights) for block in self.blocks]
        self.free = [torch.ones_like(block.weights) for block in self.blocks]
        self.vectors = [*network.vectors, *objective.learned]
        self.adam = Adam(*self.vectors)
        for tensor, value, rate in zip(
            self.vectors, self.adam.values, self.adam.rates, strict=True
        ):
            tensor.data = value
            rate.fill_(RATE)
        self.tensors = [*(block.weights for block in self.blocks), *self.vectors]
        for tensor in self.tensors:
            tensor.requires_grad_()

    def step(self, loss: torch.Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.tensors)
        with torch.no_grad():
            for block, muon, free, gradient in zip(
                self.blocks, self.muons, self.free, gradients, strict=False
            ):
                block.weights.addcmul_(muon.step(gradient), free, value=-self.turn * rate)
                _confine(block)
            for place, gradient in zip(
                self.adam.gradients, gradients[len(self.blocks) :], strict=True
            ):
                place.copy_(gradient)
            self.adam.step(rate)

    def freeze(self, share: float) -> None:
        """Fix some weights for good. One that hovers between two steps would end on either."""
        for block, free in zip(self.blocks, self.free, strict=True):
            if block.stage.bits < 8:
                free *= torch.as_tensor(self.rng.random(free.shape) > share, device=free.device)


def _confine(block: Block) -> None:
    if block.grid:
        block.weights.clamp_(*block.grid.bounds)
    else:
        block.weights.copy_(functional.normalize(block.weights))
