"""The nearest class mean, in a learned projection (NCM) or behind a network (DeepNCM)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from protoc.backends.portable.size import PLANNED_VOTERS
from protoc.model.parts import Prototypes, Vote
from protoc.support.errors import InputError
from protoc.training.methods.deep.batches import Batches
from protoc.training.methods.deep.descent import Objective, descend
from protoc.training.methods.deep.means import RunningMeans, class_means, mean_losses
from protoc.training.methods.deep.method import Embedded
from protoc.training.methods.deep.network import Network
from protoc.training.methods.deep.recipe import MeansRecipe
from protoc.training.methods.deep.sizing import Table
from protoc.training.parts.fit import Fit, Progress
from protoc.training.room import Plan
from protoc.training.target import VOTERS_RAM

# The log of the odds that a row on its own mean has against all the other classes together.
# Higher odds draw the classes less tight, which leaves more for telling new ones apart.
BEST_ODDS, FEW_SHOT_ODDS = 5.5, 9.0


class NCM(Embedded[MeansRecipe]):
    name, title, recipe_type = "ncm", "NCM", MeansRecipe

    def check(self) -> None:
        super().check()
        if self.settings.means == "exact" and self.embedding != "linear":
            raise InputError(
                "Only a linear embedding keeps exact means as it learns. "
                "Give --means online, condensation or decay."
            )
        if self.settings.momentum is not None and self.smallest().means != "decay":
            raise InputError("--momentum is for means that decay. Add --means decay.")

    def applied(self, recipe: MeansRecipe) -> dict[str, Any]:
        values = super().applied(recipe)
        if recipe.means != "decay":
            del values["momentum"]
        return values

    def table(self, recipe: MeansRecipe) -> Table:
        return Table(self.rows.n_classes, neighbors=PLANNED_VOTERS)

    def plan(self, recipe: MeansRecipe) -> Plan:
        """The voters are counted already, so the RAM that a room keeps for more is free."""
        plan = super().plan(recipe)
        return replace(plan, ram=plan.ram - VOTERS_RAM)

    def start(self, recipe: MeansRecipe) -> MeansRecipe:
        # Points have a length of about 1, so two means lie about √2 apart.
        gap = 2 if recipe.distance == "squared" else math.sqrt(2)
        n_classes = self.rows.n_classes * recipe.turns
        odds = FEW_SHOT_ODDS if recipe.is_few_shot else BEST_ODDS
        temperature = round(gap / (math.log(n_classes) + odds), 3)
        means = "exact" if recipe.embedding == "linear" else "decay"
        return replace(recipe, temperature=temperature, means=means)

    def fit(
        self, network: Network, batches: Batches, recipe: MeansRecipe, on_progress: Progress
    ) -> Fit:
        descend(network, ToOwnMean(network, batches, recipe), batches, recipe.steps, on_progress)
        points, classes = batches.originals(batches.through(network))
        means = class_means(points, classes, self.rows.n_classes)
        ballots = np.unique(classes)
        prototypes = Prototypes(means[ballots])
        vote = Vote(ballots, _gamma(prototypes, recipe), PLANNED_VOTERS)
        return Fit(network.layers(), prototypes, vote)


class ToOwnMean(Objective):
    def __init__(self, network: Network, batches: Batches, recipe: MeansRecipe) -> None:
        self.network, self.batches, self.recipe = network, batches, recipe
        rows = batches.rows
        start = batches.mean.new_zeros(rows.n_classes, recipe.width)
        self.running = RunningMeans(recipe.means, start, recipe.momentum)
        if recipe.means == "exact":
            means = rows.tensor(class_means(rows.levels, rows.classes, rows.n_classes))
            self.input_means = (means - batches.mean) * batches.gains

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        recipe, classes = self.recipe, self.batches.classes[rows]
        if recipe.means == "exact":
            # The mean of a class's projections is the projection of its mean.
            means = self.network(self.input_means)
        else:
            if step % self.batches.per_epoch == 0:
                self.running.start_epoch()
            self.running.add(points.detach(), classes)
            means = self.running.values
        return mean_losses(points, means, classes, recipe.distance == "squared", recipe.temperature)


def _gamma(means: Prototypes, recipe: MeansRecipe) -> float:
    """The gamma whose scores are the loss's chances, at least between two neighbouring means."""
    if recipe.distance == "squared":
        return recipe.temperature**-0.5
    nearest = np.sort(means(means.points), axis=1)[:, :2].max(axis=1)
    return float((recipe.temperature * max(np.median(nearest), 1e-6) ** 0.5) ** -0.5)
