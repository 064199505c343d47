"""Many distorted copies of the training rows, as the whole levels that trees are grown on."""

from dataclasses import dataclass

import numpy as np
import torch

from protoc.model.scaling import TOP_LEVEL
from protoc.training.parts.batches import Batches
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

CHUNK_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Pool:
    """Each row has copies in proportion to its weight, in random order."""

    levels: np.ndarray
    classes: np.ndarray

    @classmethod
    def draw(cls, rows: Rows, recipe: Recipe, count: int, rng: np.random.Generator) -> "Pool":
        batches, levels, classes = Batches(rows, recipe, rng, CHUNK_ROWS), [], []
        for _ in range(-(-count // CHUNK_ROWS)):
            x, numbers = batches.draw()
            unrounded = x / batches.gains + batches.mean
            levels.append(unrounded.round_().clamp_(0, TOP_LEVEL).to(torch.uint8).cpu().numpy())
            classes.append(rows.classes[numbers.cpu().numpy()])
        return cls(np.concatenate(levels), np.concatenate(classes))
