"""The default solver: W and B learn together, on noisy rows, and end on the chip's grids.

Z stays one-hot, so that it costs almost nothing to store. Training passes through these stages:

    0 ── relocate prototypes, prune W ── rotate ── train through the rounding ── freeze ── 1
"""

from dataclasses import replace

import numpy as np
import torch

from protoc.model.parts import Vote
from protoc.training.parts.embeddings.projection import (
    first_projection,
    hard_threshold,
    on_the_way,
    weight_mask,
)
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.grids import Grid, to_layer, to_prototypes
from protoc.training.parts.objectives.vote import VoteLoss
from protoc.training.parts.optimizers import Adam, one_cycle
from protoc.training.parts.prototypes.clusters import class_clusters
from protoc.training.parts.prototypes.relocation import relocate
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

START_NORM = 2.5
START_GAP, MAX_ZOOM = 1.2, 4.0
RATE = 0.03
RELOCATED_SHARE = 0.3
RELOCATION_ROWS = 4000

# Training is cut into rounds, and whatever is not a gradient step happens between them.
ROUNDS = 50
PRUNE_FROM, PRUNE_UNTIL = 5, 25
RELOCATE_AT = range(6, 28, 3)
ROUND_FROM = 28
FREEZE_FROM = 40


def batch_size(n_rows: int, steps: int) -> int:
    return 64 if n_rows < 500 else 128 if steps < 10_000 else 256


def fit_joint(rows: Rows, recipe: Recipe, rng: np.random.Generator, on_progress: Progress) -> Fit:
    solver = _Solver(rows, recipe, rng)
    batches = rows.batches(batch_size(len(rows), recipe.steps), recipe, rng)
    for number in range(ROUNDS):
        solver.prepare_round(number)
        for step in range(recipe.steps * number // ROUNDS, recipe.steps * (number + 1) // ROUNDS):
            solver.step(*next(batches), one_cycle(step / recipe.steps))
        on_progress((number + 1) / ROUNDS)
    return solver.result()


def _zoom(rows: Rows, recipe: Recipe, weights: torch.Tensor, points: torch.Tensor) -> float:
    """How much to magnify a space whose prototypes are too crowded for the kernel to tell apart."""
    embedded = rows.standardized(rows.sample[:500], recipe.relevance) @ weights.T
    to_nearest = torch.cdist(embedded, points).amin(1).square().mean()
    gap = (to_nearest + recipe.noise**2 * weights.square().sum()).sqrt()
    return (START_GAP / gap).clamp(1, MAX_ZOOM).item()


class _Solver:
    """Works in a space where gamma is 1."""

    def __init__(self, rows: Rows, recipe: Recipe, rng: np.random.Generator) -> None:
        self.rows, self.recipe, self.rng = rows, recipe, rng
        self.gains = rows.gains(recipe.relevance)
        weights = first_projection(rows, recipe, START_NORM, rng)
        points, classes = class_clusters(rows, recipe, weights, rng)
        zoom = recipe.gamma or _zoom(rows, recipe, weights, points)
        weights, points = weights * zoom, points * zoom
        self.loss = VoteLoss(classes, rows.n_classes)
        self.adam = Adam(weights, points, torch.zeros_like(points[0]))
        self.weights, self.points, self.bias = self.adam.values
        self.weight_rates, self.point_rates, bias_rates = self.adam.rates
        self.weight_rates.fill_(RATE * weights.square().mean().sqrt())
        self.point_rates.fill_(RATE)
        bias_rates.fill_(RATE / 4)
        self.weight_grid: Grid | None = None
        self.point_grid: Grid | None = None

    def step(self, x: torch.Tensor, targets: torch.Tensor, rate: float) -> None:
        """One step of Adam. Gradients pass straight through the rounding."""
        in_weights, in_points, in_bias = self.adam.gradients
        weights = self.weight_grid(self.weights) if self.weight_grid else self.weights
        embedded = torch.addmm(self.bias, x, weights.T)
        if self.point_grid:
            clipped = embedded.clamp(-self.edge, self.edge)
            in_embedded, slope = self.loss.gradients(clipped, self.point_grid(self.points), targets)
            in_embedded *= clipped == embedded
        else:
            in_embedded, slope = self.loss.gradients(embedded, self.points, targets)
        in_points.copy_(slope)
        torch.mm(in_embedded.T, x, out=in_weights)
        torch.sum(in_embedded, 0, out=in_bias)
        self.adam.step(rate)

    def prepare_round(self, number: int) -> None:
        recipe = self.recipe
        # A rotation would fill in scattered zeros, but leaves whole columns of them as they are.
        scattered = recipe.density_w < 1 or recipe.density_b < 1
        if number == (PRUNE_FROM if scattered else ROUND_FROM):
            self._rotate()
        if PRUNE_FROM < number <= PRUNE_UNTIL:
            self._prune((number - PRUNE_FROM) / (PRUNE_UNTIL - PRUNE_FROM))
        if number in RELOCATE_AT and recipe.density_b == 1:
            self._relocate(RELOCATED_SHARE * (1 - number / ROUND_FROM))
        if number == ROUND_FROM:
            self._impose_grids()
        if self.weight_grid:
            self.weights.clamp_(*self.weight_grid.bounds)
        if self.point_grid:
            self.points.clamp_(-self.edge, self.edge)
        if number >= FREEZE_FROM:
            self._freeze(1 / (ROUNDS - number))

    def result(self) -> Fit:
        assert self.weight_grid
        gamma = self.recipe.gamma or 1.0
        weight_grid = replace(self.weight_grid, step=self.weight_grid.step / gamma)
        point_grid = self.point_grid and replace(self.point_grid, step=self.point_grid.step / gamma)
        weights, bias = self.weights / gamma, self.bias / gamma
        return Fit(
            (to_layer(weights, bias, self.rows.mean, self.gains, weight_grid),),
            to_prototypes(self.points / gamma, point_grid),
            Vote(self.loss.classes.cpu().numpy(), gamma, self.recipe.neighbors),
        )

    def _centre(self) -> None:
        centre = self.points.mean(0)
        self.points -= centre
        self.bias -= centre

    def _rotate(self) -> None:
        """Put the widest dimensions first, so that the search can leave a row early."""
        self._centre()
        axes = torch.linalg.eigh(self.points.T @ self.points).eigenvectors.flip(1)
        self.weights.copy_(axes.T @ self.weights * (self.weight_rates > 0))
        self.bias.copy_(self.bias @ axes)
        self.points.copy_(self.points @ axes)
        self.adam.forget()

    def _prune(self, done: float) -> None:
        recipe, rows = self.recipe, self.rows
        if recipe.features < rows.n_features or recipe.density_w < 1:
            mask = weight_mask(rows, self.weights, recipe, done)
            self.weights *= mask
            self.weight_rates *= mask
        if recipe.density_b < 1:
            self.points.copy_(hard_threshold(self.points, on_the_way(recipe.density_b, 1, done)))
            self.point_rates *= self.points != 0

    def _relocate(self, share: float) -> None:
        rows, recipe = self.rows, self.recipe
        count = min(len(rows), RELOCATION_ROWS)
        chosen = self.rng.choice(len(rows), count, replace=False, p=rows.weights / len(rows))
        x = rows.standardized(chosen, recipe.relevance)
        embedded = torch.addmm(self.bias, x, self.weights.T)
        # Noise with the covariance W·Wᵀ is what noise on the features would become.
        root = torch.linalg.qr(self.weights.T).R
        noise = rows.tensor(self.rng.standard_normal((count, len(root)))) @ root
        truth, classes = rows.tensor(rows.classes[chosen]), self.loss.classes
        noisy, moves = embedded + recipe.noise * noise, int(share * len(classes))
        relocate(embedded, noisy, truth, self.points, classes, moves, self.rng)
        self.loss = VoteLoss(classes, rows.n_classes)

    def _impose_grids(self) -> None:
        self.weight_grid = Grid.for_weights(self.weights, self.gains, self.recipe.bits_w)
        # The prototypes' grid has no zero, so a sparse B is left for the quantizer to round.
        if self.recipe.density_b == 1:
            self._centre()
            self.point_grid = Grid.for_points(self.points, self.recipe.bits_b)
            self.edge = self.point_grid.bounds[1].item()

    def _freeze(self, share: float) -> None:
        """Fix some values for good. One that hovers between two steps would end on either."""
        coarse = [(self.weight_rates, 1.5 * share)] if self.recipe.bits_w < 8 else []
        coarse += [(self.point_rates, share)] if self.recipe.bits_b < 7 else []
        for rates, chance in coarse:
            rates *= self.rows.tensor(self.rng.random(rates.shape) > chance)
