"""Tries recipes on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from protoc.data.batches import in_batches
from protoc.training.recipe import Fit, Recipe
from protoc.training.rows import Rows
from protoc.training.solvers import solve, work
from protoc.training.validation import Validation, held_out_parts, row_losses, summarize

# A recipe that is this many standard errors behind after some folds is spared the others.
HOPELESS = 1.5


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's results for each held-out row, and the fit of its first fold."""

    recipe: Recipe
    fit: Fit
    losses: np.ndarray
    right: np.ndarray

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def lead_over(self, rival: "Trial") -> tuple[float, float]:
        """How much lower the loss is than the rival's, and that figure's standard error."""
        gaps = rival.losses[: len(self.losses)] - self.losses
        return float(gaps.mean()), float(gaps.std() / np.sqrt(len(gaps)))


class Judge:
    """Holds the folds, and counts the work spent on them."""

    def __init__(self, rows: Rows, groups: np.ndarray, seed: int) -> None:
        parts = held_out_parts(rows.classes, groups, np.random.default_rng(seed))
        self.folds = [
            (rows.take(np.delete(np.arange(len(rows)), part)), rows.levels[part]) for part in parts
        ]
        self.held_out = held_out = np.concatenate(parts)
        self.classes, self.groups = rows.classes[held_out], groups[held_out]
        self.weights = rows.weights[held_out]
        self.seed = seed
        self.on_work: Callable[[float], None] = lambda spent: None
        self.spent = 0.0
        self.finished: list[Trial] = []

    def work(self, recipe: Recipe) -> float:
        return sum(work(rows, recipe) for rows, _ in self.folds)

    def try_recipe(self, recipe: Recipe, rival: Trial | None = None) -> Trial:
        """The recipe's trial. It ends early if its first folds show that the rival is better."""
        fits, parts = [], []
        for rows, levels in self.folds:
            fits.append(self._solve(rows, recipe))
            parts.append(_scores(fits[-1], levels, rows.n_classes))
            scores = np.concatenate(parts)
            classes, weights = self.classes[: len(scores)], self.weights[: len(scores)]
            losses = row_losses(scores, classes, weights)
            trial = Trial(recipe, fits[0], losses, scores.argmax(axis=1) == classes)
            lead, error = trial.lead_over(rival) if rival else (0, 0)
            if lead < -HOPELESS * error:
                break
        if len(fits) == len(self.folds):
            self.finished.append(trial)
        return trial

    def validation(self, chosen: Trial) -> Validation:
        rivals = np.array([trial.right for trial in self.finished], np.float32)
        return summarize(chosen.right, rivals, self.classes, self.groups, len(self.folds))

    def validate_alone(self, recipe: Recipe) -> Validation:
        """The figures for a recipe that no trial chose."""
        right = self.try_recipe(recipe).right
        return summarize(right, right[None], self.classes, self.groups, len(self.folds))

    def _solve(self, rows: Rows, recipe: Recipe) -> Fit:
        cost = work(rows, recipe)
        fit = solve(rows, recipe, self.seed, lambda done: self.on_work(self.spent + done * cost))
        self.spent += cost
        return fit


def _scores(fit: Fit, levels: np.ndarray, n_classes: int) -> np.ndarray:
    return in_batches(lambda batch: fit.vote(fit.prototypes(fit.layer(batch)), n_classes), levels)
