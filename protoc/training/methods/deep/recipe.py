"""The settings of one fit. docs/embeddings.md explains them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """`layers` holds each hidden layer's size, which sizing finds and `hidden` caps.

    Convolutions start with that `stride`, and the last of them may be `pooled`.
    """

    embedding: str
    width: int
    temperature: float = 1.0
    hidden: int = 128
    layers: tuple[int, ...] = ()
    stride: int = 1
    pooled: bool = False
    bits_w: int = 8
    noise: float = 0.0
    variation: float = 0.0
    warp: float = 0.0
    relevance: float = 0.0
    focus: float = 0.0
    quarter_turns: bool = False
    steps: int = 1000

    @property
    def is_few_shot(self) -> bool:
        """Whether the embedding is meant for classes that it will never have seen."""
        return self.quarter_turns

    @property
    def turns(self) -> int:
        """How many classes each of the user's makes in training."""
        return 4 if self.quarter_turns else 1


@dataclass(frozen=True)
class MeansRecipe(Recipe):
    means: str = "decay"
    momentum: float = 0.9
    distance: str = "plain"


@dataclass(frozen=True)
class PrototypesRecipe(Recipe):
    prototypes: int = 0
    neighbors: int | None = None


@dataclass(frozen=True)
class BankRecipe(PrototypesRecipe):
    """With no `momentum`, it rises during training."""

    bits_b: int = 7
    momentum: float | None = None
