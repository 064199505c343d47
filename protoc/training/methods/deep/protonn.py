"""ProtoNN behind a network: its prototypes learn together with the layers."""

from dataclasses import replace

import numpy as np
import torch

from protoc.model.clusters import class_centres
from protoc.model.parts import Prototypes, Vote
from protoc.training.methods.deep.batches import Batches
from protoc.training.methods.deep.descent import Objective, descend
from protoc.training.methods.deep.means import squared_distances
from protoc.training.methods.deep.network import Network
from protoc.training.methods.deep.recipe import PrototypesRecipe
from protoc.training.methods.deep.voting import Voting
from protoc.training.methods.protonn.start import allot
from protoc.training.parts.fit import Fit, Progress

TEMPERATURE = 0.2
# Once the classes have taken shape, the prototypes are placed afresh.
RESTART = 0.2


class DeepProtoNN(Voting[PrototypesRecipe]):
    name, title, recipe_type = "protonn", "ProtoNN", PrototypesRecipe
    per_class = 4

    def start(self, recipe: PrototypesRecipe) -> PrototypesRecipe:
        return replace(super().start(recipe), temperature=TEMPERATURE)

    def fit(
        self, network: Network, batches: Batches, recipe: PrototypesRecipe, on_progress: Progress
    ) -> Fit:
        objective = _AmongPrototypes(network, batches, recipe, self.rows.n_classes)
        descend(network, objective, batches, recipe.steps, on_progress)
        classes = objective.classes.cpu().numpy()
        real = classes < self.rows.n_classes
        points = objective.prototypes.detach().double().cpu().numpy()
        vote = Vote(classes[real], recipe.temperature**-0.5, recipe.neighbors)
        return Fit(network.layers(), Prototypes(points[real]), vote)


class _AmongPrototypes(Objective):
    def __init__(
        self, network: Network, batches: Batches, recipe: PrototypesRecipe, n_classes: int
    ) -> None:
        self.network, self.batches, self.recipe = network, batches, recipe
        rows = batches.rows
        sizes = np.bincount(rows.classes, minlength=rows.n_classes)
        # Each quarter turn of a class has as many as the class itself.
        self.counts = np.resize(allot(sizes[:n_classes], recipe.prototypes), rows.n_classes)
        self.classes = rows.tensor(np.arange(rows.n_classes).repeat(self.counts))
        self.prototypes = self._centres()
        self.learned = [self.prototypes]

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        logits = squared_distances(points, self.prototypes) / -self.recipe.temperature
        others = self.batches.classes[rows, None] != self.classes
        return logits.logsumexp(1) - logits.masked_fill(others, -torch.inf).logsumexp(1)

    def after(self, step: int) -> None:
        if step == int(RESTART * self.recipe.steps):
            self.prototypes.data.copy_(self._centres())

    def _centres(self) -> torch.Tensor:
        rows, points = self.batches.rows, self.batches.through(self.network).cpu().numpy()
        centres, own = class_centres(points, rows.classes, self.counts, self.batches.rng)
        # A class with fewer different rows than prototypes repeats some.
        chosen = [np.resize(np.flatnonzero(own == c), n) for c, n in enumerate(self.counts) if n]
        return rows.tensor(centres[np.concatenate(chosen)])
