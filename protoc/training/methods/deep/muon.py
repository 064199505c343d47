"""Muon (Jordan et al., 2024): momentum, with each matrix's step made orthogonal.

Adam's steps mostly follow a few strong directions, and a network this small has no weights to
waste on that. Muon moves as far along every direction.
"""

import torch

MOMENTUM = 0.9
# A quintic that drives every singular value to about 1, in that many rounds.
LINEAR, CUBIC, QUINTIC, ROUNDS = 3.4445, -4.775, 2.0315, 4


class Muon:
    """Turns the gradients of one matrix into steps whose rows are about 1 long."""

    def __init__(self, weights: torch.Tensor) -> None:
        self._mean = torch.zeros_like(weights)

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
    for _ in range(ROUNDS):
        gram = wide @ wide.T
        powers = torch.addmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        wide = torch.addmm(wide, powers, wide, beta=LINEAR)
    return wide
