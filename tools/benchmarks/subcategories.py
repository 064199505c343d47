"""Trains on merged classes and searches with the fine labels, by NCA and by softmax."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from protoc.data import Dataset
from protoc.model.layers import Layer, UnitLength
from protoc.model.parts import Prototypes, Vote
from protoc.training.methods.deep.batches import Batches
from protoc.training.methods.deep.descent import Objective, descend
from protoc.training.methods.deep.nca import NCA
from protoc.training.methods.deep.network import Network
from protoc.training.methods.deep.recipe import BankRecipe
from protoc.training.parts.devices import one_thread
from protoc.training.parts.fit import Fit, Progress
from protoc.training.prepare.task import Task
from protoc.training.settings import Settings
from protoc.training.target import Target

MERGED, STEPS = 5, 3000
AMPLE = Target(2**22)


class Softmax(NCA):
    """NCA's network, batches and steps, with a linear classifier's loss in place of the bank's."""

    def fit(
        self, network: Network, batches: Batches, recipe: BankRecipe, on_progress: Progress
    ) -> Fit:
        descend(network, _CrossEntropy(batches, recipe.width), batches, recipe.steps, on_progress)
        layers: tuple[Layer, ...] = (*network.layers(), UnitLength())
        points, classes = batches.originals(functional.normalize(batches.through(network)))
        return Fit(layers, Prototypes(points), Vote(classes, 0.0, neighbors=1))


class _CrossEntropy(Objective):
    def __init__(self, batches: Batches, width: int) -> None:
        self.classes, shape = batches.classes, (batches.rows.n_classes, width)
        self.learned = [batches.rows.tensor(batches.rng.standard_normal(shape))]
        self.learned.append(torch.zeros(shape[0]))

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        logits = functional.linear(points, *self.learned)
        return functional.cross_entropy(logits, self.classes[rows], reduction="none")


def compare_with_softmax(train: Dataset, test: Dataset) -> dict[str, tuple[float, float]]:
    """The nearest training row's accuracy in each embedding, on the merged and the fine classes."""
    labels = train.labels()
    merged = {label: str(index * MERGED // len(labels)) for index, label in enumerate(labels)}

    def coarse(fine: np.ndarray | None) -> np.ndarray:
        assert fine is not None
        return np.array([merged[label] for label in fine])

    task = Task.of(replace(train, y=coarse(train.y)), AMPLE, None, "cpu")
    room = AMPLE.room(task.costs, task.limits)
    settings = Settings(embedding="mlp", prototypes=len(train), width=32, steps=STEPS)
    figures = {}
    for name, kind in {"NCA": NCA, "softmax": Softmax}.items():
        method = kind(task.rows, room, settings)
        recipe = method.first_guess()
        assert recipe  # The room is ample.
        with one_thread():
            fit = method.solve(task.rows, recipe, 0, lambda done: None)
        searching = task.model(fit).enroll(train.x, train.y, retrieval=True)
        answers = searching.predict(test.x)
        figures[name] = (
            float(np.mean(coarse(answers) == coarse(test.y))),
            float(np.mean(answers == test.y)),
        )
    return figures
