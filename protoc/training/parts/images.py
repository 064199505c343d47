"""Recognises rows that are square images, and makes distorted copies of images and signals."""

import math

import numpy as np
import torch
from torch.nn import functional

from protoc.model.patches import Shape

MIN_SIDE = 8


def image_side(levels: np.ndarray) -> int | None:
    """The side of the square image in each row, or None where the rows are something else.

    In an image, a pixel is like the one below it, more than it is like those beside that one.
    """
    side = math.isqrt(levels.shape[1])
    if side < MIN_SIDE or side * side != levels.shape[1]:
        return None
    centred = levels[:1000] - levels[:1000].mean(axis=0)
    variance = np.mean(centred**2) or 1

    def likeness(lag: int) -> float:
        return float(np.mean(centred[:, lag:] * centred[:, :-lag]) / variance)

    below, aside = likeness(side), max(likeness(side - 2), likeness(side + 2))
    return side if likeness(1) > 0.2 and below > max(aside, 0) + 0.2 else None


class Warper:
    """Shifts, turns and stretches flat images at random. A signal only shifts and stretches."""

    def __init__(self, shape: Shape, device: str) -> None:
        self.shape = rows, columns, _ = shape
        across, down = ((2 * np.arange(side) + 1) / side - 1 for side in (columns, rows))
        places = np.stack([*np.meshgrid(across, down), np.ones((rows, columns))], axis=2)
        self.places = torch.as_tensor(places.reshape(-1, 3), dtype=torch.float32, device=device)

    def __call__(self, x: torch.Tensor, strength: float, rng: np.random.Generator) -> torch.Tensor:
        maps = np.eye(3, 2) + strength * rng.standard_normal((len(x), 3, 2))
        grid = (self.places @ torch.as_tensor(maps).to(x)).view(len(x), *self.shape[:2], 2)
        images = x.view(len(x), *self.shape).permute(0, 3, 1, 2)
        warped = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return warped.permute(0, 2, 3, 1).flatten(1)
