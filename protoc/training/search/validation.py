"""Splits rows for validation, and judges predictions on the rows held out."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from protoc.data.events import EventScore
from protoc.support.batches import in_batches

# From this many rows and groups up, one held-out part is as good a judge as cross-validation.
HOLD_OUT_FROM, HOLD_OUT_GROUPS_FROM = 5000, 200
MAX_HELD_OUT = 10_000
# Confidence is judged at its best sharpness, which changes no prediction.
POWERS = (0.5, 1, 2, 4)
Z_95, Z_ONE_SIDED = 1.96, 1.64


@dataclass(frozen=True)
class Validation:
    """Accuracy on rows that took no part in the fit, and its 95% interval.

    Where the prototypes were condensed from the rows, `condensing_cost` is how much more accurate
    all of the rows were. With a trigger, `events` says what would have been announced.
    """

    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    rows: int
    folds: int
    condensing_cost: float | None = None
    events: EventScore | None = None


def duplicate_groups(x: np.ndarray) -> np.ndarray:
    """A number for each row, which its exact copies share.

    Where the features allow so few combinations that rows cannot help repeating, as with a few
    switches, a repeat is a new observation and has a number of its own.
    """
    if x.shape[1] <= 64 and math.prod(len(np.unique(c)) for c in x.T) <= min(len(x) / 2, 1024):
        return np.arange(len(x))
    words = x.shape[1] * x.itemsize // 4
    keys = np.random.default_rng(0).integers(2**63, size=words, dtype=np.uint64) * 2 + 1
    hashes = in_batches(lambda rows: np.add(rows, 0, order="C").view(np.uint32) @ keys, x)
    return np.unique(hashes, return_inverse=True)[1]


def held_out_parts(
    classes: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows that each fold holds out. Classes are spread evenly, and groups stay whole."""
    n_rows = len(classes)
    if groups.max() == 0:
        groups = np.arange(n_rows)
    firsts = np.unique(groups, return_index=True)[1]
    one_will_do = n_rows >= HOLD_OUT_FROM and len(firsts) >= HOLD_OUT_GROUPS_FROM
    count = max(n_rows // MAX_HELD_OUT, 5) if one_will_do else 3 if n_rows >= 1000 else 5
    count = min(count, len(firsts))
    dealt = np.lexsort((rng.random(len(firsts)), classes[firsts]))
    folds = (np.argsort(dealt) % count)[groups]
    return [np.flatnonzero(folds == fold) for fold in range(1 if one_will_do else count)]


def standard_error(values: np.ndarray, groups: np.ndarray | None) -> float:
    """Of the values' mean. Rows of one group tend to err together, and then count for less."""
    alone = float(values.std() / np.sqrt(len(values)))
    if groups is None or (count := len(np.unique(groups))) < 2:
        return alone
    sums = np.bincount(groups, values - values.mean())
    return max(alone, math.sqrt(sums @ sums * count / (count - 1)) / len(values))


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Scores as shares. With a full Z, a class can score below zero."""
    positive = np.maximum(scores - np.minimum(scores.max(axis=1, keepdims=True) - 1e-6, 0), 1e-12)
    return positive / positive.sum(axis=1, keepdims=True)


def row_losses(
    scores: np.ndarray, answers: np.ndarray, classes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each row's error blended with its Brier score, which tells close rivals apart sooner.

    The `answers` are the integer program's. The `scores` are the float model's, since the chip
    often hears only one voter.
    """
    shares, rows = probabilities(scores), np.arange(len(classes))
    briers = []
    for power in POWERS:
        sharpened = probabilities(shares**power)
        briers.append((sharpened**2).sum(axis=1) - 2 * sharpened[rows, classes] + 1)
    brier = min(briers, key=lambda values: values @ weights)
    return weights * (0.3 * (answers != classes) + 0.5 * brier)


def balanced_accuracy(right: np.ndarray, classes: np.ndarray) -> float:
    """The mean over classes of the share of their rows that are `right`."""
    counts = np.bincount(classes)
    return float(np.mean(np.bincount(classes, right)[counts > 0] / counts[counts > 0]))


def summarize(
    right: np.ndarray, rivals: np.ndarray, classes: np.ndarray, groups: np.ndarray, folds: int
) -> Validation:
    """The figures for the chosen recipe, which got the rows `right`, as did each of its `rivals`.

    The best of many recipes owes something to luck. So it is credited with no more than the best
    on one resample of the rows scores on the others (Tsamardinos et al., 2018).
    """
    rng = np.random.default_rng(0)
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fair = []
    for _ in range(100):
        draws = rng.poisson(size=len(sizes))[groups]
        if not draws.all():
            fair.append(rivals[np.argmax(rivals @ draws), draws == 0].mean())
    luck = max(right.mean() - np.mean(fair), 0) if fair and len(rivals) > 1 else 0
    accuracy = float(right.mean() - luck)
    return Validation(
        accuracy=accuracy,
        interval=_wilson_interval(accuracy, float(sizes.sum() ** 2 / (sizes @ sizes))),
        balanced_accuracy=float(max(balanced_accuracy(right, classes) - luck, 0)),
        rows=len(right),
        folds=folds,
    )


def idle_class(
    right: np.ndarray,
    luck: float,
    classes: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None = None,
) -> int | None:
    """The class that would do as well, within the noise, as the answer to every row."""
    commonest, weights = int(np.bincount(classes, weights).argmax()), weights / weights.mean()
    gains = weights * (right.astype(float) - (classes == commonest))
    error = standard_error(gains, None)
    if groups is not None:
        error = max(error, standard_error(weights * (right - right.mean()), groups))
    return None if gains.mean() - luck > Z_ONE_SIDED * error else commonest


def across_groups(figures: Validation, right: np.ndarray, groups: np.ndarray) -> Validation:
    """The figures, with the interval for new groups such as these, which may differ or not."""
    count, error = len(np.unique(groups)), standard_error(right.astype(float), groups)
    if count < 2 or not error:
        return figures
    # Student's t allows for how little a few groups say about their own spread.
    error *= stdtrit(count - 1, 0.975) / Z_95
    rows = max(right.var() / error**2, count)
    return replace(figures, interval=_wilson_interval(figures.accuracy, rows))


def _wilson_interval(share: float, count: float) -> tuple[float, float]:
    spread = Z_95**2 / count
    margin = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    centre = share + spread / 2
    return max((centre - margin) / (1 + spread), 0), min((centre + margin) / (1 + spread), 1)
