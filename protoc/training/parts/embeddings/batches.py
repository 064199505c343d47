"""Draws batches of training rows, the difficult ones more often, and distorts them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from protoc.training.parts.images import Warper
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

# What is known of the rows' difficulty is brought up to date after this many batches.
BATCHES_PER_DRAW = 50
NOISE_VALUES = 2**19
CHUNK_ROWS = 512


def batch_size(n_rows: int) -> int:
    return 64 if n_rows < 1000 else 128


class Batches:
    """Rows come standardized, as `(levels − mean) · gains`."""

    def __init__(self, rows: Rows, recipe: Recipe, rng: np.random.Generator) -> None:
        self.mean, self.gains = _standardization(rows, recipe)
        self.rows = rows = _with_quarter_turns(rows) if recipe.quarter_turns else rows
        self.recipe, self.rng, self.size = recipe, rng, batch_size(len(rows))
        self.levels, self.classes = rows.tensor(rows.levels), rows.tensor(rows.classes)
        self._warper = Warper(rows.shape, rows.device) if rows.shape and recipe.warp else None
        self._difficulty = rows.tensor(np.ones(len(rows)))
        self._waiting: list[np.ndarray] = []
        # Slices of one long draw serve as noise, since drawing it costs more than a step.
        self._starts = min(NOISE_VALUES, recipe.steps * self.size)
        count = self._starts + self.size * rows.n_features
        self._noise = rows.tensor(rng.standard_normal(count, np.float32))

    @property
    def per_epoch(self) -> int:
        return max(len(self.rows) // self.size, 1)

    def draw(self) -> tuple[torch.Tensor, torch.Tensor]:
        """A batch of distorted rows, and their numbers."""
        self._waiting = self._waiting or self._dealt()
        numbers, recipe = self._waiting.pop(), self.recipe
        x = self._read(numbers)
        if recipe.variation:
            classes = self.rows.classes[numbers]
            one, other = (self._read(self.rows.members(classes, self.rng)) for _ in range(2))
            x.add_(one - other, alpha=recipe.variation)
        if self._warper:
            x = self._warper(x, recipe.warp, self.rng)
        x = (x - self.mean).mul_(self.gains)
        if recipe.noise:
            start = self.rng.integers(self._starts)
            x.add_(self._noise[start : start + x.numel()].view_as(x), alpha=recipe.noise)
        return x, self.rows.tensor(numbers)

    def record(self, numbers: torch.Tensor, losses: torch.Tensor) -> None:
        """A row is difficult while it is in doubt. One that is surely wrong may be mislabelled."""
        right = (-losses).exp().clamp_(max=1)
        self._difficulty[numbers] = (1 - right) * right.sqrt() + 1e-4

    @torch.no_grad()
    def through(self, network: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """Every row's point, undistorted. They go in mixed chunks, as batch norm expects."""
        order = self.rng.permutation(len(self.rows))
        at_least_two = np.resize(order, max(len(order), 2))
        chunks = np.array_split(at_least_two, -(-len(order) // CHUNK_ROWS))
        points = [network((self._read(chunk) - self.mean) * self.gains) for chunk in chunks]
        return torch.cat(points)[self.rows.tensor(order.argsort())]

    def originals(self, points: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Of a point for each row, those of the rows that were not turned, and their classes."""
        count = len(self.rows) // self.recipe.turns
        return points[:count].cpu().numpy(), self.rows.classes[:count]

    def _read(self, numbers: np.ndarray) -> torch.Tensor:
        return self.levels.index_select(0, self.rows.tensor(numbers)).float()

    def _dealt(self) -> list[np.ndarray]:
        """Some batches, in which each row comes as often as it deserves, to within one."""
        order, focus = self.rng.permutation(len(self.rows)), self.recipe.focus
        difficulty = self._difficulty.cpu().numpy()
        claims = self.rows.weights * (1 - focus + focus * difficulty / difficulty.mean())
        ends = np.cumsum(claims[order])
        count = self.size * min(max(self.per_epoch, 4), BATCHES_PER_DRAW)
        marks = (np.arange(count) + self.rng.random()) * ends[-1] / count
        chosen = order[np.searchsorted(ends[:-1], marks)]
        return list(self.rng.permutation(chosen).reshape(-1, self.size))


def _standardization(rows: Rows, recipe: Recipe) -> tuple[torch.Tensor, torch.Tensor]:
    """A convolution treats all places alike, so it needs one mean and gain for each channel."""
    if recipe.embedding != "conv":
        return rows.mean, rows.gains(recipe.relevance)
    assert rows.shape
    places = rows.n_features // rows.shape[2]
    means, deviations = rows.mean.view(places, -1), rows.tensor(rows.deviation).view(places, -1)
    spread = (deviations.square().mean(0) + means.var(0, correction=0)).sqrt()
    return means.mean(0).repeat(places), 1 / spread.clamp(min=1).repeat(places)


def _with_quarter_turns(rows: Rows) -> Rows:
    """The images, and after them each of their three turns as classes of its own."""
    assert rows.shape
    images = rows.levels.reshape(len(rows), *rows.shape)
    turned = np.concatenate([np.rot90(images, turns, (1, 2)) for turns in range(4)])
    return replace(
        rows,
        levels=turned.reshape(len(turned), -1),
        classes=np.concatenate([rows.classes + turns * rows.n_classes for turns in range(4)]),
        class_weights=np.tile(rows.class_weights, 4),
    )
