"""LMNN's loss over a working set of triplets, its sub-gradient, and the published solver.

    ε(M) = Σ_ij [ d(i,j) + μ Σ_l max(0, 1 + d(i,j) − d(i,l)) ]

Here j is a target neighbour of i, l is of another class, and `d(i,j) = (x_i − x_j)ᵀ M (x_i − x_j)`.
With an M for each class, a distance to a point is measured in that of the point's class.
"""

import numpy as np

from protoc.training.parts.objectives.impostors import Pairs, impostors

# The working set also holds the pairs that are within this factor of violating a margin.
SLACK = 1.1
# A scan is followed by this many steps at first, and then by twice as many each time.
FIRST_STRETCH, LONGEST_STRETCH = 6, 50
# The first step changes M by this share. A step grows when it helps and shrinks when it does not.
FIRST_STEP, GROWTH, SHRINKAGE = 0.05, 1.2, 0.5
SMALLEST_STEP = 1e-4
# The descent is over when a scan and its stretch gain less than this share of the loss.
TOLERANCE = 3e-4


class Differences:
    """The vectors `x_i − x_j` of some pairs, in order of the metric that measures them."""

    def __init__(self, vectors: np.ndarray, owners: np.ndarray, n_metrics: int) -> None:
        self.vectors, self.ends = vectors, np.searchsorted(owners, np.arange(1, n_metrics))

    def distances(self, forms: np.ndarray) -> np.ndarray:
        parts = zip(
            np.split(self.vectors, self.ends), forms.astype(self.vectors.dtype), strict=True
        )
        return np.concatenate([np.einsum("pd,pd->p", part @ form, part) for part, form in parts])

    def outer_products(self, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each metric, the weighted sum of C_ij over these pairs, given in rising order."""
        vectors, ends = self.vectors[pairs].astype(np.float64), np.searchsorted(pairs, self.ends)
        parts = zip(np.split(vectors, ends), np.split(weights, ends), strict=True)
        return np.array([part.T * weight @ part for part, weight in parts])


class MarginLoss:
    """Takes points in order of class. `forms` are the matrices M: one in all, or one a class."""

    def __init__(
        self, x: np.ndarray, classes: np.ndarray, targets: np.ndarray, push: float, n_metrics: int
    ) -> None:
        self.x, self.classes, self.push, self.n_metrics = x, classes, push, n_metrics
        self.is_target = targets != np.c_[: len(x)]
        self.to_targets = self._differences(
            np.c_[: len(x)].repeat(targets.shape[1]), targets.ravel()
        )
        self.pull = self.to_targets.outer_products(np.arange(targets.size), np.ones(targets.size))
        self.watch((np.zeros(0, int), np.zeros(0, int)))

    def watch(self, pairs: Pairs) -> None:
        """Make the working set of these pairs (i, l), each with all of i's targets."""
        self.near, self.to_impostors = pairs[0], self._differences(*pairs)
        self.violated = np.zeros((self.is_target.shape[1], len(self.near)), bool)
        self.gradient = self.pull

    def margins(self, forms: np.ndarray) -> np.ndarray:
        """1 + d(i,j) for each point and each of its targets, and 0 where it lacks one."""
        return self.to_targets.distances(forms).reshape(self.is_target.shape) + self.is_target

    def __call__(self, forms: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its sub-gradient, which changes only by triplets that enter or leave."""
        margins = self.margins(forms)
        hinges = margins.T.take(self.near, axis=1) - self.to_impostors.distances(forms).clip(0)
        violated = hinges > 0
        target, pair = np.divmod(np.flatnonzero(violated != self.violated), max(len(self.near), 1))
        signs = np.where(violated[target, pair], self.push, -self.push)
        pulled = self.near[pair] * len(hinges) + target
        self.gradient = (
            self.gradient
            + self.to_targets.outer_products(*_totals(pulled, signs))
            - self.to_impostors.outer_products(*_totals(pair, signs))
        )
        self.violated = violated
        loss = np.vdot(self.pull, forms) + self.push * hinges.clip(0).sum(dtype=np.float64)
        return float(loss), self.gradient

    def _differences(self, near: np.ndarray, far: np.ndarray) -> Differences:
        owners = self.classes[far] % self.n_metrics
        return Differences(self.x[near] - self.x[far], owners, self.n_metrics)


def minimize(objective: MarginLoss, forms: np.ndarray, steps: int, rank: int | None) -> np.ndarray:
    """The matrices M after at most that many sub-gradient steps, each projected onto the PSD cone.

    Given their `rank`, the steps are taken on L, where M = LᵀL, which cannot raise it.
    """
    size, stretch = FIRST_STEP, FIRST_STRETCH
    while steps > 0:
        radii = SLACK * objective.margins(forms).max(axis=1)
        objective.watch(impostors(objective.x, objective.classes, factors(forms, rank), radii))
        loss, gradient = objective(forms)
        before, size = loss, max(size, 10 * SMALLEST_STEP)
        for _ in range(min(stretch, steps)):
            moved = _stepped(forms, gradient, size, rank)
            new_loss, new_gradient = objective(moved)
            if new_loss < loss:
                forms, loss, gradient = moved, new_loss, new_gradient
                size = min(size * GROWTH, FIRST_STEP)
            elif (size := size * SHRINKAGE) < SMALLEST_STEP:
                break
        if before - loss <= TOLERANCE * before:
            break
        steps, stretch = steps - stretch, min(2 * stretch, LONGEST_STRETCH)
    return forms


def nearest_psd(forms: np.ndarray) -> np.ndarray:
    roots = factors(forms)
    return roots.mT @ roots


def factors(forms: np.ndarray, rank: int | None = None) -> np.ndarray:
    """For each M, the L of that many rows whose LᵀL is nearest to it."""
    values, vectors = np.linalg.eigh(forms)
    return (np.sqrt(values.clip(0))[..., None] * vectors.mT)[..., ::-1, :][..., :rank, :]


def _stepped(forms: np.ndarray, gradient: np.ndarray, size: float, rank: int | None) -> np.ndarray:
    """A step that changes M by about the share `size`."""
    if rank is None:
        return nearest_psd(forms - size * _scaled_like(gradient, forms))
    roots = factors(forms, rank)
    roots = roots - size / 2 * _scaled_like(roots @ gradient, roots)
    return roots.mT @ roots


def _scaled_like(direction: np.ndarray, values: np.ndarray) -> np.ndarray:
    return direction * np.linalg.norm(values) / (np.linalg.norm(direction) or 1)


def _totals(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals = np.bincount(keys, values)
    return np.flatnonzero(totals), totals[totals != 0]
