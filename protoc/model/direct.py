"""Embeddings that take levels directly to the chip's coordinates, with no matrix.

They are trained in integers, so each serves as a float model's layer and as a program's op. Their
shifts round down, and the prototypes are trained to match.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from protoc.model.scaling import TOP_LEVEL
from protoc.model.trees import Trees, is_within

# Seven bits, so that the difference of two coordinates fits a signed byte.
COORDINATE_TOP = 127
# A float model's points lie around zero, one step of a coordinate apart.
CENTRE = COORDINATE_TOP / 2
# The highest level times this, over 256, is the highest coordinate.
GAIN_TOP = 128
# A leaf has four bits for each coordinate.
LEAF_TOP = 15
MAX_TREES = 255


class Direct(ABC):
    low, high = 0, COORDINATE_TOP

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    @abstractmethod
    def features_read(self) -> np.ndarray: ...

    @abstractmethod
    def coordinates(self, levels: np.ndarray) -> np.ndarray:
        """The chip's point for each row of whole levels."""

    @abstractmethod
    def is_valid(self, n_features: int) -> bool: ...

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        return self.coordinates(np.floor(levels + 0.5).astype(np.int64)) - CENTRE


@dataclass(frozen=True, eq=False)
class Gains(Direct):
    """No projection: each coordinate is one feature's level, times its gain in 256ths."""

    features: np.ndarray
    gains: np.ndarray

    @property
    def outputs(self) -> int:
        return len(self.features)

    @property
    def features_read(self) -> np.ndarray:
        return self.features

    def coordinates(self, levels: np.ndarray) -> np.ndarray:
        return levels[:, self.features] * self.gains >> 8

    def is_valid(self, n_features: int) -> bool:
        has_shape = self.features.shape == self.gains.shape == (self.gains.size,)
        in_range = is_within(self.features, n_features - 1) and is_within(self.gains, GAIN_TOP)
        return has_shape and in_range


@dataclass(frozen=True, eq=False)
class Forest(Direct):
    """The sum of the vectors in the leaves that a row reaches. `leaves[tree, leaf]` is a vector."""

    trees: Trees
    leaves: np.ndarray

    @property
    def outputs(self) -> int:
        return self.leaves.shape[2]

    @property
    def features_read(self) -> np.ndarray:
        return np.unique(self.trees.features)

    @property
    def shift(self) -> int:
        """By how many bits the greatest possible sum is longer than a coordinate."""
        return (LEAF_TOP * self.trees.count // (COORDINATE_TOP + 1)).bit_length()

    @property
    def sum_bytes(self) -> int:
        return 1 if self.shift <= 1 else 2

    def coordinates(self, levels: np.ndarray) -> np.ndarray:
        reached = self.trees.leaves(levels).T
        sums = np.zeros((len(levels), self.outputs), np.int64)
        for vectors, leaves in zip(self.leaves, reached, strict=True):
            sums += vectors[leaves]
        return sums >> self.shift

    def is_valid(self, n_features: int) -> bool:
        trees = self.trees
        return (
            trees.are_valid(n_features)
            and trees.count <= MAX_TREES
            and is_within(trees.thresholds, TOP_LEVEL)
            and self.leaves.shape[:-1] == (trees.count, trees.n_leaves)
            and is_within(self.leaves, LEAF_TOP)
        )
