"""Tries recipes on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoc.model.sample import Sample
from protoc.program import simulator
from protoc.quantizer.lower import lower
from protoc.training.methods.method import Method
from protoc.training.parts.fit import Fit
from protoc.training.parts.rows import Rows
from protoc.training.prepare.task import Task
from protoc.training.search.validation import (
    Validation,
    across_groups,
    held_out_parts,
    row_losses,
    standard_error,
    summarize,
)

# A recipe that is this many standard errors behind after some folds is spared the others.
HOPELESS = 1.5
# A fold's fit is quantized with this many of its rows, which is quicker than with a model's all.
QUANTIZING_ROWS = 400


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's fit for each fold, and its results for each held-out row, in integers."""

    recipe: Any
    fits: tuple[Fit, ...]
    losses: np.ndarray
    answers: np.ndarray
    right: np.ndarray
    # The user's groups, if there are any.
    groups: np.ndarray | None

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def lead_over(self, rival: "Trial") -> tuple[float, float]:
        """How much lower the loss is than the rival's, and that figure's standard error."""
        gaps = rival.losses[: len(self.losses)] - self.losses
        return float(gaps.mean()), standard_error(gaps, self.groups)


@dataclass(frozen=True, eq=False)
class _Fold:
    """The `rows` to fit, a `sample` of their readings, and the held-out rows in both forms."""

    rows: Rows
    sample: Sample
    levels: np.ndarray
    x: np.ndarray

    @classmethod
    def of(cls, task: Task, held_out: np.ndarray) -> "_Fold":
        fitted, x = task.rows_without(held_out), task.data.x
        few = np.random.default_rng(0).permutation(fitted)[:QUANTIZING_ROWS]
        sample = Sample(x[few], task.rows.classes[few], np.zeros(len(few), bool))
        return cls(task.rows.take(fitted), sample, task.rows.levels[held_out], x[held_out])

    def scores(self, fit: Fit) -> np.ndarray:
        return fit.scores(self.levels, self.rows.n_classes)

    def integer_answers(self, task: Task, fit: Fit) -> np.ndarray:
        program = lower(task.model_with(fit, self.sample), n_probes=QUANTIZING_ROWS)
        return simulator.predict(program, self.x)


class Judge:
    """Holds the folds, and counts the work spent on them. `parts` are the rows each holds out."""

    def __init__(self, task: Task, seed: int, most_folds: int) -> None:
        rows, groups, self.is_grouped = task.rows, task.groups, task.is_grouped
        # Copies are never scored, and none is learned from while its original is held out.
        originals, rng = slice(task.data.n_originals), np.random.default_rng(seed)
        self.parts = held_out_parts(rows.classes[originals], groups[originals], rng)[:most_folds]
        self.task, self.folds = task, [_Fold.of(task, part) for part in self.parts]
        self.held_out = held_out = np.concatenate(self.parts)
        self.classes, self.groups = rows.classes[held_out], groups[held_out]
        self.weights = rows.weights[held_out]
        self.seed = seed
        self.on_work: Callable[[float], None] = lambda spent: None
        self.spent = 0.0
        # For each trial that went through all the folds, the rows that it got right.
        self.finished: list[np.ndarray] = []

    def work(self, method: Method, recipe: Any) -> float:
        return sum(method.work(fold.rows, recipe) for fold in self.folds)

    def try_recipe(self, method: Method, recipe: Any, rival: Trial | None = None) -> Trial:
        """The recipe's trial. It ends early if its first folds show that the rival is better."""
        fits, scored, answered = [], [], []
        for fold in self.folds:
            fits.append(self._solve(method, fold.rows, recipe))
            scored.append(fold.scores(fits[-1]))
            answered.append(fold.integer_answers(self.task, fits[-1]))
            scores, answers = np.concatenate(scored), np.concatenate(answered)
            classes, weights = self.classes[: len(scores)], self.weights[: len(scores)]
            losses = row_losses(scores, answers, classes, weights)
            groups = self.groups[: len(scores)] if self.is_grouped else None
            trial = Trial(recipe, tuple(fits), losses, answers, answers == classes, groups)
            lead, error = trial.lead_over(rival) if rival else (0, 0)
            if lead < -HOPELESS * error:
                break
        if len(fits) == len(self.folds):
            self.finished.append(trial.right)
        return trial

    def validation(self, chosen: Trial, rivals: list[np.ndarray]) -> Validation:
        """The figures for a trial that was chosen among rivals, which got those rows right."""
        figures = summarize(
            chosen.right, np.array(rivals, np.float32), self.classes, self.groups, len(self.folds)
        )
        if self.is_grouped:
            figures = across_groups(figures, chosen.right, self.groups)
        if not any(fit.uncondensed for fit in chosen.fits):
            return figures
        whole = [fit.uncondensed or fit for fit in chosen.fits]
        cost = self._float_accuracy(whole) - self._float_accuracy(chosen.fits)
        return replace(figures, condensing_cost=cost)

    def _float_accuracy(self, fits: Sequence[Fit]) -> float:
        scores = [fold.scores(fit) for fit, fold in zip(fits, self.folds, strict=True)]
        return float(np.mean(np.concatenate(scores).argmax(axis=1) == self.classes))

    def _solve(self, method: Method, rows: Rows, recipe: Any) -> Fit:
        cost, before = method.work(rows, recipe), self.spent
        fit = method.solve(rows, recipe, self.seed, lambda done: self.on_work(before + done * cost))
        self.spent += cost
        return fit
