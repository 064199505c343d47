"""Adam over one flat vector, with a learning rate for every element.

torch.optim takes longer for a step of these small models than their gradient does, and has no way
to freeze single elements.
"""

import math

import torch

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.99
WARM_UP = 0.1


class Adam:
    """`values`, `gradients` and `rates` each hold one view per tensor, to be changed in place."""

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


def one_cycle(done: float) -> float:
    """The share of the peak rate to use, when the share `done` of training is over."""
    if done < WARM_UP:
        return 0.02 + done / WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))
