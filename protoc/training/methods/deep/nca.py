"""Scalable NCA: points of unit length, and a weighted vote of the nearest in a condensed bank."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from protoc.model.layers import UnitLength
from protoc.model.parts import Prototypes, Vote
from protoc.training.methods.deep import bank
from protoc.training.methods.deep.batches import Batches
from protoc.training.methods.deep.descent import Objective, descend
from protoc.training.methods.deep.network import Network
from protoc.training.methods.deep.recipe import BankRecipe
from protoc.training.methods.deep.sizing import Table
from protoc.training.methods.deep.voting import Voting
from protoc.training.parts.condensing import condense, condensing_work
from protoc.training.parts.condensing.condense import STEPS
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.rows import Rows
from protoc.training.search.changes import Move, Space, to
from protoc.training.settings import PROTOTYPE_BITS

# As published.
TEMPERATURE, NEIGHBORS = 0.05, 30
FIRST_MOMENTUM, LAST_MOMENTUM = 0.5, 0.9
# A projection cannot draw a class together, so it must attend to nearer neighbours.
LINEAR_TEMPERATURE = 0.015


class NCA(Voting[BankRecipe]):
    name, title, recipe_type = "nca", "NCA", BankRecipe
    sizes = (*Voting.sizes, "bits_b")
    # NCA is content to leave a class in many clumps.
    per_class = 12

    def table(self, recipe: BankRecipe) -> Table:
        return super().table(recipe)._replace(bits=recipe.bits_b, unit_length=True)

    def start(self, recipe: BankRecipe) -> BankRecipe:
        temperature = LINEAR_TEMPERATURE if recipe.embedding == "linear" else TEMPERATURE
        if self.affordable(recipe) < self.wanted and not self.settings.bits_b:
            recipe = replace(recipe, bits_b=4)
        return replace(super().start(recipe), temperature=temperature)

    def describe(self, recipe: BankRecipe) -> str:
        return f"{super().describe(recipe)} of {recipe.bits_b} bits"

    def moves(self, recipe: BankRecipe) -> list[Move]:
        return [*super().moves(recipe), (to(bits_b=4 if recipe.bits_b == 7 else 7),)]

    def space(self, start: BankRecipe) -> Space:
        return {"bits_b": PROTOTYPE_BITS} | super().space(start)

    def work(self, rows: Rows, recipe: BankRecipe) -> float:
        condensing = condensing_work(len(rows), recipe.width, recipe.prototypes, "refine")
        return super().work(rows, recipe) + condensing

    def loss_work(self, rows: Rows, recipe: BankRecipe) -> float:
        rivals = min(len(rows) * recipe.turns, bank.MAX_RIVALS)
        return rivals * (7 + 0.3 * recipe.width)

    def fit(
        self, network: Network, batches: Batches, recipe: BankRecipe, on_progress: Progress
    ) -> Fit:
        if not recipe.layers:
            # Around the origin, unit length would keep nothing of a single feature but its sign.
            away = batches.rows.tensor(batches.rng.standard_normal(recipe.width))
            network.blocks[0].shift += functional.normalize(away, dim=0)
        objective = _AmongNeighbors(network, batches, recipe)
        descend(network, objective, batches, recipe.steps, on_progress)
        points, classes = batches.originals(functional.normalize(batches.through(network)))
        # On the unit sphere, exp(similarity / σ) is in proportion to exp(−distance² / 2σ).
        vote = Vote(classes, (2 * recipe.temperature) ** -0.5, recipe.neighbors or NEIGHBORS)
        everyone = Prototypes(points, row_numbers=np.arange(len(points)))
        whole = Fit((*network.layers(), UnitLength()), everyone, vote)
        bits = recipe.bits_b if recipe.bits_b < 7 else None
        count, weights = recipe.prototypes, batches.rows.weights[: len(points)]
        if np.ptp(weights):  # Class weights reach the vote through condensing alone.
            count = min(count, max(len(points) // 2, batches.rows.n_classes))
        if count >= len(points) and not bits:
            return whole
        steps = min(self.settings.steps or STEPS, STEPS)
        kept = condense(
            points, classes, count, batches.rng, bits=bits, weights=weights, steps=steps
        )
        vote = Vote(kept.classes, kept.gamma, recipe.neighbors)
        return Fit(whole.layers, kept.prototypes, vote, uncondensed=whole)


class _AmongNeighbors(Objective):
    def __init__(self, network: Network, batches: Batches, recipe: BankRecipe) -> None:
        self.recipe = recipe
        self.bank = bank.Bank(batches.through(network), batches.classes, batches.rng)

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        recipe, points = self.recipe, functional.normalize(points)
        losses = self.bank.losses(points, rows, recipe.temperature)
        momentum = recipe.momentum
        if momentum is None:
            momentum = FIRST_MOMENTUM + (LAST_MOMENTUM - FIRST_MOMENTUM) * step / recipe.steps
        self.bank.update(points.detach(), rows, momentum)
        return losses
