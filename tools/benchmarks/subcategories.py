"""Trains on merged classes and searches with the fine labels, by NCA and by softmax."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from protoc.data import Dataset
from protoc.model.layers import Layer, UnitLength
from protoc.model.parts import Prototypes, Vote
from protoc.support.limits import Limits
from protoc.training.assembly.embedded import Embedded
from protoc.training.methods.nca import NCA, AmongNeighbors
from protoc.training.parts.devices import one_thread
from protoc.training.parts.fit import Fit
from protoc.training.prepare.task import Options, prepare
from protoc.training.settings import Settings

MERGED, STEPS = 5, 3000
AMPLE = Limits(2**22)


class Softmax(AmongNeighbors):
    """NCA's network, batches and steps, with a linear classifier's loss in place of the bank's."""

    def __post_init__(self) -> None:
        rows, rng = self.batches.rows, self.batches.rng
        weights = rows.tensor(rng.standard_normal((rows.n_classes, self.recipe.width)))
        self.learned = [weights, torch.zeros(rows.n_classes)]

    def losses(self, points: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
        logits = functional.linear(points, *self.learned)
        return functional.cross_entropy(logits, self.batches.classes[rows], reduction="none")

    def result(self, settings: Settings) -> Fit:
        layers: tuple[Layer, ...] = (*self.network.layers(), UnitLength())
        embedded = functional.normalize(self.batches.through(self.network))
        points, classes = self.batches.originals(embedded)
        return Fit(layers, Prototypes(points), Vote(classes, 0.0, neighbors=1))


def compare_with_softmax(train: Dataset, test: Dataset) -> dict[str, tuple[float, float]]:
    """The nearest training row's accuracy in each embedding, on the merged and the fine classes."""
    labels = train.labels()
    merged = {label: str(index * MERGED // len(labels)) for index, label in enumerate(labels)}

    def coarse(fine: np.ndarray | None) -> np.ndarray:
        assert fine is not None
        return np.array([merged[label] for label in fine])

    task = prepare(replace(train, y=coarse(train.y)), AMPLE, Options())
    settings = Settings(embedding="mlp", prototypes=len(train), width=32, steps=STEPS)
    figures = {}
    for name, objective in {"NCA": AmongNeighbors, "softmax": Softmax}.items():
        method = Embedded(NCA, task.rows, task.gauge, settings, objective)
        recipe = method.sizing.first_guess()
        assert recipe  # The budget is ample.
        with one_thread():
            fit = method.solve(task.rows, recipe, 0, lambda done: None)
        searching = task.model(fit).enroll(train.x, train.y, retrieval=True)
        answers = searching.predict(test.x)
        figures[name] = (
            float(np.mean(coarse(answers) == coarse(test.y))),
            float(np.mean(answers == test.y)),
        )
    return figures
