"""The values that the chip's tables can hold, and rounding to them."""

from dataclasses import dataclass

import numpy as np
import torch

from protoc.model.direct import CENTRE
from protoc.model.layers import Linear
from protoc.model.parts import Prototypes

# A byte has steps to spare, so it leaves room for values to grow, and for queries beyond them.
BYTE_HEADROOM = 1.3


@dataclass(frozen=True, eq=False)
class Grid:
    """The `2^bits` values `(k + offset) · step`, for k from `−2^(bits−1)` up."""

    bits: int
    step: torch.Tensor
    offset: float

    @classmethod
    def for_weights(cls, weights: torch.Tensor, gains: torch.Tensor, bits: int) -> "Grid":
        """The chip multiplies levels, so a row's step is even over `weights · gains`."""
        return cls(bits, _best_steps(weights * gains, bits, 0) / gains, 0)

    @classmethod
    def for_points(cls, points: torch.Tensor, bits: int) -> "Grid":
        return cls(bits, _best_steps(points.reshape(1, -1), bits, 0.5)[0, 0], 0.5)

    @property
    def top(self) -> int:
        return 2 ** (self.bits - 1)

    @property
    def bounds(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Half a step beyond the lowest value and the highest."""
        middle = self.offset - 0.5
        return (middle - self.top) * self.step, (middle + self.top) * self.step

    def counts(self, values: torch.Tensor) -> torch.Tensor:
        """The nearest grid values, in steps."""
        scaled = values / self.step
        if self.offset:
            return scaled.floor_().clamp_(-self.top, self.top - 1).add_(self.offset)
        return scaled.round_().clamp_(-self.top, self.top - 1)

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return self.counts(values).mul_(self.step)


def to_layer(
    weights: torch.Tensor,
    bias: torch.Tensor,
    mean: torch.Tensor,
    gains: torch.Tensor,
    grid: Grid | None,
) -> Linear:
    """The layer over levels that equals `weights` and `bias` over standardized rows."""
    if grid:
        steps = (grid.step * gains)[:, :1].double()
        over_levels = grid.counts(weights).double() * steps
    else:
        over_levels = (weights * gains).double()
    arrays = over_levels.cpu().numpy(), (bias - over_levels @ mean.double()).cpu().numpy()
    return Linear(*arrays, grid.bits, steps[:, 0].cpu().numpy()) if grid else Linear(*arrays)


def to_prototypes(points: torch.Tensor, grid: Grid | None, gamma: float = 1) -> Prototypes:
    """The `points` and their `grid` may lie in a space that is magnified by `gamma`."""
    if not grid:
        return Prototypes(points.double().cpu().numpy() / gamma)
    step = grid.step.item() / gamma
    return Prototypes(grid.counts(points).double().cpu().numpy() * step, grid.bits, step)


def _best_steps(values: torch.Tensor, bits: int, offset: float) -> torch.Tensor:
    """For each row, the step that rounds it with the least squared error."""
    covering = values.abs().amax(1, keepdim=True).clamp(min=1e-9) / (2 ** (bits - 1) - 1 + offset)
    if bits >= 7:
        return covering * BYTE_HEADROOM
    steps = covering * torch.logspace(0, -1, 21, device=values.device)[:, None, None]
    errors = (Grid(bits, steps, offset)(values) - values).square().sum(2, keepdim=True)
    return steps.gather(0, errors.argmin(0, keepdim=True))[0]


def on_coordinates(points: np.ndarray, step: float = 1.0) -> Prototypes:
    """Points that are counted in steps of the chip's coordinates, rounded to them."""
    return Prototypes((np.floor(points) + 0.5).clip(-CENTRE, CENTRE) * step, 7, step)
