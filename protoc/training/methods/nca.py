"""Scalable NCA: points of unit length, and a weighted vote of the nearest in a condensed bank."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from protoc.model.layers import UnitLength
from protoc.model.parts import Prototypes, Vote
from protoc.training.assembly.embedded import FIELDS, Embedded
from protoc.training.assembly.method import Design
from protoc.training.parts.embeddings.descent import Objective
from protoc.training.parts.fit import Fit
from protoc.training.parts.objectives.bank import MAX_RIVALS, Bank
from protoc.training.parts.prototypes.condense import NOISE, STEPS, condense, condensing_work
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe
from protoc.training.settings import Settings

# As published. Unless the user fixes the bank's momentum, it rises during training.
TEMPERATURE, NEIGHBORS = 0.05, 30
FIRST_MOMENTUM, LAST_MOMENTUM = 0.5, 0.9
# A projection cannot draw a class together, so it must attend to nearer neighbours.
LINEAR_TEMPERATURE = 0.015


class AmongNeighbors(Objective):
    # NCA is content to leave a class in many clumps.
    per_class, unit_length, packs_prototypes = 12, True, True

    @staticmethod
    def start(recipe: Recipe, n_classes: int) -> Recipe:
        is_linear = recipe.embedding == "linear"
        return replace(recipe, temperature=LINEAR_TEMPERATURE if is_linear else TEMPERATURE)

    @staticmethod
    def work(rows: Rows, recipe: Recipe) -> tuple[float, float]:
        rivals = min(len(rows) * recipe.turns, MAX_RIVALS)
        condensing = condensing_work(len(rows), replace(recipe, steps=STEPS))
        return rivals * (7 + 0.3 * recipe.width), condensing

    def __post_init__(self) -> None:
        batches = self.batches
        if not self.recipe.layers:
            # Around the origin, unit length would keep nothing of a single feature but its sign.
            away = batches.rows.tensor(batches.rng.standard_normal(self.recipe.width))
            self.network.blocks[0].shift += functional.normalize(away, dim=0)
        self.bank = Bank(batches.through(self.network), batches.classes, batches.rng)

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        recipe, points = self.recipe, functional.normalize(points)
        losses = self.bank.losses(points, rows, recipe.temperature)
        rising = FIRST_MOMENTUM + (LAST_MOMENTUM - FIRST_MOMENTUM) * step / recipe.steps
        self.bank.update(
            points.detach(), rows, rising if recipe.momentum is None else recipe.momentum
        )
        return losses

    def result(self, settings: Settings) -> Fit:
        recipe, batches = self.recipe, self.batches
        points, classes = batches.originals(functional.normalize(batches.through(self.network)))
        # On the unit sphere, exp(similarity / σ) is in proportion to exp(−distance² / 2σ).
        vote = Vote(classes, (2 * recipe.temperature) ** -0.5, recipe.neighbors or NEIGHBORS)
        everyone = Prototypes(points, row_numbers=np.arange(len(points)))
        whole = Fit((*self.network.layers(), UnitLength()), everyone, vote)
        count, weights = recipe.prototypes, batches.rows.weights[: len(points)]
        if np.ptp(weights):  # Class weights reach the vote through condensing alone.
            count = min(count, max(len(points) // 2, batches.rows.n_classes))
        if count >= len(points) and recipe.bits_b == 7:
            return whole
        asked = replace(
            recipe, prototypes=count, noise=NOISE, steps=min(settings.steps or STEPS, STEPS)
        )
        prototypes, own, gamma = condense(points, classes, weights, asked, batches.rng)
        return Fit(whole.layers, prototypes, Vote(own, gamma, recipe.neighbors), uncondensed=whole)


_FIELDS = f"{FIELDS} prototypes neighbors bits_b momentum".split()
NCA = Design("nca", "NCA", _FIELDS, partial(Embedded, objective=AmongNeighbors))
