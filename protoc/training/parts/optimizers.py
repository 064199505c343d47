"""The two optimisers, and the schedule that every gradient descent here follows."""

import math
from collections.abc import Iterator

import numpy as np
import torch

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.99
WARM_UP = 0.1
MOMENTUM = 0.9
# A quintic that drives every singular value to about 1, in that many iterations.
LINEAR, CUBIC, QUINTIC, ITERATIONS = 3.4445, -4.775, 2.0315, 4


class Adam:
    """Adam over one flat vector, with a learning rate for every element.

    torch.optim takes longer for a step of these small models than their gradient does, and cannot
    freeze single elements. `values`, `gradients` and `rates` each hold one view per tensor.
    """

    def __init__(self, *tensors: torch.Tensor) -> None:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        self._flat = [flat, *(torch.zeros_like(flat) for _ in range(4))]
        sizes = [tensor.numel() for tensor in tensors]
        self.values, self.gradients, self.rates = (
            [part.view_as(tensor) for part, tensor in zip(whole.split(sizes), tensors, strict=True)]
            for whole in self._flat[:3]
        )
        self._steps = 0

    def step(self, factor: float) -> None:
        values, gradients, rates, means, squares = self._flat
        self._steps += 1
        means.lerp_(gradients, 1 - MEAN_DECAY)
        squares.lerp_(gradients * gradients, 1 - SQUARE_DECAY)
        factor *= math.sqrt(1 - SQUARE_DECAY**self._steps) / (1 - MEAN_DECAY**self._steps)
        values.addcdiv_(means * rates, squares.sqrt().add_(1e-8), value=-factor)

    def forget(self) -> None:
        """Drop the history of gradients, as after a change of axes."""
        for history in self._flat[3:]:
            history.zero_()
        self._steps = 0


class Muon:
    """Muon (Jordan et al., 2024) turns one matrix's gradients into steps with rows about 1 long.

    Adam's steps mostly follow a few strong directions, and a network this small has no weights to
    waste on that. Muon moves as far along every direction.
    """

    def __init__(self, weights: torch.Tensor) -> None:
        self.rates, self._mean = torch.ones_like(weights), torch.zeros_like(weights)

    def step(self, gradient: torch.Tensor) -> torch.Tensor:
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        ahead = gradient.lerp(self._mean, MOMENTUM)
        rows, columns = ahead.shape
        if rows > columns:
            return orthogonalized(ahead.T).T * (rows / columns) ** 0.5
        return orthogonalized(ahead)


def orthogonalized(wide: torch.Tensor) -> torch.Tensor:
    """The matrix with the same singular vectors, and singular values of roughly 1."""
    wide = wide / (wide.norm() + 1e-12)
    for _ in range(ITERATIONS):
        gram = wide @ wide.T
        powers = torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        wide = torch.addmm(wide, powers, wide, beta=LINEAR)
    return wide


def one_cycle(done: float) -> float:
    """The share of the peak rate to use, when the share `done` of training is over."""
    if done < WARM_UP:
        return 0.02 + done / WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))


def rounds(steps: int, count: int) -> Iterator[tuple[int, range]]:
    """Each round's number and steps. Whatever is not a gradient step happens between rounds."""
    for number in range(count):
        yield number, range(steps * number // count, steps * (number + 1) // count)


def freeze(rates: torch.Tensor, share: float, rng: np.random.Generator) -> None:
    """Fix some values for good. One that hovers between two grid steps would end on either."""
    rates *= torch.as_tensor(rng.random(rates.shape) > share, device=rates.device)
