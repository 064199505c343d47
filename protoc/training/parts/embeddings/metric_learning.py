"""Learns LMNN's metrics: a projection that all classes share, and a matrix for each class."""

from typing import NamedTuple

import numpy as np
import torch

from protoc.training.parts.objectives.impostors import target_neighbors
from protoc.training.parts.objectives.margin import MarginLoss, factors, minimize
from protoc.training.parts.rows import Rows
from protoc.training.recipe import Recipe

# As published, rows of many features are first cut down to their principal axes.
LEAST_AXES, MOST_AXES = 32, 96
USUAL_ROWS = 6000
# The passes share these steps. Class metrics stop sooner, or they would overfit.
STEPS, LEAST_STEPS, CLASS_STEPS = 72, 18, 42
# The mean distance to a target at the start, in margins.
START_DISTANCE = 1.5
RIDGE = 0.02


class LearnedAxes(NamedTuple):
    """Everything that the shared projection depends on, so that trials can share the result."""

    recipe: Recipe
    most_rows: int
    unused_features: tuple[int, ...]

    @classmethod
    def asked(
        cls, recipe: Recipe, most_rows: int = USUAL_ROWS, unused: tuple[int, ...] = ()
    ) -> "LearnedAxes":
        names = "width", "relevance", "targets", "push", "passes"
        return cls(Recipe(**{name: getattr(recipe, name) for name in names}), most_rows, unused)

    def of(self, rows: Rows) -> torch.Tensor:
        """At most `width` axes, the widest first, that keep the points' mean length at 1."""
        if self not in rows.memo:
            chosen, relevance = rows.draw(self.most_rows), self.recipe.relevance
            axes = rows.axes(relevance)[: self._dimensions(rows)].clone()
            axes[:, list(self.unused_features)] = 0
            x = (rows.standardized(chosen, relevance) @ axes.T).cpu().numpy()
            metric = shared_metric(x, rows.classes[chosen], self.recipe)
            spreads, turn = np.linalg.eigh(np.atleast_2d(np.cov(metric @ x.T, ddof=0)))
            metric = turn.T[::-1] @ metric / (np.sqrt(spreads.sum()) or 1)
            rows.memo[self] = rows.tensor(metric) @ axes
        return rows.memo[self]

    def work(self, rows: Rows) -> float:
        recipe, count, dimensions = (
            self.recipe,
            min(len(rows), self.most_rows),
            self._dimensions(rows),
        )
        passes = recipe.passes + (recipe.width < dimensions)
        return 0 if self in rows.memo else learning_work(count, dimensions, recipe, passes)

    def _dimensions(self, rows: Rows) -> int:
        wanted = max(min(2 * self.recipe.width, MOST_AXES), LEAST_AXES, self.recipe.width)
        return max(min(wanted, rows.n_varying), 1)


def shared_metric(x: np.ndarray, classes: np.ndarray, recipe: Recipe) -> np.ndarray:
    """L, of `width` rows. Each later pass chooses its targets in the last one's metric."""
    x, classes = _in_order_of_class(x, classes)
    width, passes = min(recipe.width, x.shape[1]), recipe.passes
    metric, steps = np.eye(x.shape[1]), max(STEPS // passes, LEAST_STEPS)
    for number in range(passes):
        chosen = target_neighbors(x @ metric.T, classes, recipe.targets)
        # Steps make even progress in all directions where targets lie evenly around their points.
        even = _whitening((x[:, None] - x[chosen]).reshape(-1, x.shape[1]))
        objective = MarginLoss((x @ even.T).astype(np.float32), classes, chosen, recipe.push, 1)
        root = metric @ np.linalg.inv(even) if number else metric
        start = _scaled(root.T @ root, objective)
        forms = _trusted(minimize(objective, start, steps, None), start, np.array([len(x)]))
        if width < x.shape[1] and number == passes - 1:
            root = _widest(factors(forms[0]), objective.x, width)
            forms = minimize(objective, (root.T @ root)[None], steps, width)
        metric = factors(forms[0], width if number == passes - 1 else None) @ even
    return metric


def class_metrics(
    points: np.ndarray, classes: np.ndarray, n_classes: int, recipe: Recipe
) -> np.ndarray:
    """A square L for each class, learned together from points that are in the shared metric."""
    points, classes = _in_order_of_class(points.astype(np.float32), classes)
    chosen = target_neighbors(points, classes, recipe.targets)
    objective = MarginLoss(points, classes, chosen, recipe.push, n_classes)
    start = _scaled(np.eye(points.shape[1]), objective)
    forms = minimize(objective, start, CLASS_STEPS, None)
    sizes = np.bincount(classes, minlength=n_classes)
    return factors(_trusted(forms, start, sizes) / start[0, 0, 0])


def learning_work(n_points: int, dimensions: int, recipe: Recipe, passes: int) -> float:
    """What those passes will take, in the unit of `Effort`. Class metrics take about two."""
    stepping = 7e-5 * n_points * recipe.targets / 3 * (0.6 + dimensions / 40)
    scanning = 4e-9 * n_points**2 * (0.7 + dimensions / 50)
    return max(passes, 2) * (0.02 + 1e-5 * dimensions**2 + stepping + scanning)


def _trusted(forms: np.ndarray, start: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A metric that few points stand behind stays near its start, and none collapses to zero."""
    trust = (sizes / (sizes + 2 * forms.shape[1]))[:, None, None]
    return trust * forms + (1 - trust) * start


def _in_order_of_class(x: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(classes, kind="stable")
    return x[order] - x.mean(axis=0), classes[order]


def _whitening(differences: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh((differences.T @ differences).astype(np.float64))
    values = values.clip(0) + (RIDGE * values.mean() or 1)
    return vectors.T / np.sqrt(values / len(differences))[:, None]


def _scaled(form: np.ndarray, objective: MarginLoss) -> np.ndarray:
    """A start for each of the objective's metrics."""
    forms = np.tile(form, (objective.n_metrics, 1, 1))
    total = np.vdot(objective.pull, forms)
    return forms * (START_DISTANCE * objective.is_target.sum() / total if total > 0 else 1)


def _widest(metric: np.ndarray, x: np.ndarray, width: int) -> np.ndarray:
    """The metric, cut down to the directions in which it spreads the points most."""
    mapped = x @ metric.T
    return np.linalg.eigh(mapped.T @ mapped).eigenvectors.T[::-1][:width] @ metric
