"""Learns one metric for all classes, or one for each, from labelled points."""

import numpy as np

from protoc.training.methods.lmnn.neighbors import target_neighbors
from protoc.training.methods.lmnn.objective import Objective
from protoc.training.methods.lmnn.solver import factors, minimize

TARGETS, PUSH, PASSES = 3, 0.5, 4
# The passes share these steps. Class metrics stop sooner, or they would overfit.
STEPS, LEAST_STEPS, CLASS_STEPS = 72, 18, 42
# The mean distance to a target at the start, in margins.
START_DISTANCE = 1.5
RIDGE = 0.02


def shared_metric(
    x: np.ndarray,
    classes: np.ndarray,
    width: int,
    *,
    targets: int = TARGETS,
    push: float = PUSH,
    passes: int = PASSES,
) -> np.ndarray:
    """L, of `width` rows. Each later pass chooses its targets in the last one's metric."""
    x, classes = _in_order_of_class(x, classes)
    metric, steps = np.eye(x.shape[1]), max(STEPS // passes, LEAST_STEPS)
    for number in range(passes):
        chosen = target_neighbors(x @ metric.T, classes, targets)
        # Steps make even progress in all directions where targets lie evenly around their points.
        even = _whitening((x[:, None] - x[chosen]).reshape(-1, x.shape[1]))
        objective = Objective((x @ even.T).astype(np.float32), classes, chosen, push, 1)
        root = metric @ np.linalg.inv(even) if number else metric
        start = _scaled(root.T @ root, objective)
        forms = _trusted(minimize(objective, start, steps, None), start, np.array([len(x)]))
        if width < x.shape[1] and number == passes - 1:
            root = _widest(factors(forms[0]), objective.x, width)
            forms = minimize(objective, (root.T @ root)[None], steps, width)
        metric = factors(forms[0], width if number == passes - 1 else None) @ even
    return metric


def class_metrics(
    points: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    *,
    targets: int = TARGETS,
    push: float = PUSH,
) -> np.ndarray:
    """A square L for each class, learned together from points that are in the shared metric."""
    points, classes = _in_order_of_class(points.astype(np.float32), classes)
    chosen = target_neighbors(points, classes, targets)
    objective = Objective(points, classes, chosen, push, n_classes)
    start = _scaled(np.eye(points.shape[1]), objective)
    forms = minimize(objective, start, CLASS_STEPS, None)
    sizes = np.bincount(classes, minlength=n_classes)
    return factors(_trusted(forms, start, sizes) / start[0, 0, 0])


def learning_work(n_points: int, dimensions: int, targets: int, passes: int) -> float:
    """What those passes will cost, in the unit of `Method.work`. Class metrics cost about two."""
    stepping = 7e-5 * n_points * targets / 3 * (0.6 + dimensions / 40)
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


def _scaled(form: np.ndarray, objective: Objective) -> np.ndarray:
    """A start for each of the objective's metrics."""
    forms = np.tile(form, (objective.n_metrics, 1, 1))
    total = np.vdot(objective.pull, forms)
    return forms * (START_DISTANCE * objective.is_target.sum() / total if total > 0 else 1)


def _widest(metric: np.ndarray, x: np.ndarray, width: int) -> np.ndarray:
    """The metric, cut down to the directions in which it spreads the points most."""
    mapped = x @ metric.T
    return np.linalg.eigh(mapped.T @ mapped).eigenvectors.T[::-1][:width] @ metric
