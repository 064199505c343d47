"""How a model fared on rows that it had not seen. Confidence and "unknown" are set from this.

The rows may have been held out of sibling models, the folds of a validation. So nothing here
depends on the scale of an embedding.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from protoc.data.batches import in_batches

if TYPE_CHECKING:
    from protoc.model.model import Model

MAX_ROWS = 6000
# A rival class is looked for among this many prototypes.
RIVAL_ROWS = 8
# A learned mean must be nearer than the nearest prototype's distance × (LEEWAY + doubt) / 256.
LEEWAY = 32

# Learning is rehearsed with means of a few rows of some training classes.
_SHOTS, _DRAWS, _REHEARSED_CLASSES, _REHEARSED_ROWS = 5, 8, 32, 2000
_SCALES = np.geomspace(1 / 32, 16, 217)
# An answer that was right before teaching is worth this many that are right after it.
_LOSS_AVERSION = 2
# The most rows that a learned class may take from all others, as a share of one class's rows.
# Classes that the embedding never saw take about half as many again.
_TOLERATED_THEFT = 0.045


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each row: the answer's doubt, its distance in `yardstick`s, and whether it was right.

    `mean_scale` is the factor that makes a learned mean's distance comparable with a prototype's.
    """

    doubts: np.ndarray
    distances: np.ndarray
    right: np.ndarray
    mean_scale: float


def calibrate(folds: Iterable[tuple["Model", np.ndarray, np.ndarray]]) -> Calibration:
    """From models, each with raw rows that it did not train on and their classes."""
    folds, rng = list(folds), np.random.default_rng(0)
    columns, gains, thefts = [], [], []
    for model, x, classes in folds:
        rows = rng.permutation(len(x))[: MAX_ROWS // len(folds)]
        points, classes = model.transform(x[rows]), classes[rows]
        winners, nearest, doubts = _verdicts(model, points)
        columns.append((doubts, nearest / yardstick(model, points), winners == classes))
        few = slice(_REHEARSED_ROWS // len(folds))
        bars = np.where(winners == classes, _bar(nearest, doubts), 0)
        gained, stolen = _rehearse(model, points[few], classes[few], bars[few], rng)
        gains.append(gained)
        thefts.append(stolen)
    doubts, distances, right = map(np.concatenate, zip(*columns, strict=True))
    scale = _fair_scale(np.concatenate(gains), np.concatenate(thefts), len(folds[0][0].labels))
    return Calibration(doubts.astype(np.uint8), distances.astype(np.float32), right, scale)


def yardstick(model: "Model", points: np.ndarray) -> float:
    """How far points lie from their RIVAL_ROWS-th prototype, trained on or not."""
    rank = min(RIVAL_ROWS, len(model.prototypes.points)) - 1
    distances = in_batches(
        lambda batch: np.partition(model.distances(batch), rank, axis=1)[:, rank], points[:2000]
    )
    return float(np.sqrt(distances).mean() ** 2) or 1.0


def _verdicts(model: "Model", points: np.ndarray, without: np.ndarray | None = None) -> np.ndarray:
    """Each point's winner, least distance and doubt, as `program.answers` defines them.

    `without` names a class for each point, whose prototypes are taken to be absent.
    """
    ballots, n_classes = model.vote.ballots, len(model.labels)
    owners = ballots if ballots.ndim == 1 else ballots.argmax(axis=1)

    def judge(rows: np.ndarray) -> np.ndarray:
        distances = model.distances(points[rows])
        if without is not None:
            distances = np.where(owners == without[rows, None], 1e3 * distances.max(), distances)
        scores, least = model.vote(distances, n_classes), distances.min(axis=1)
        winners = scores.argmax(axis=1)
        if ballots.ndim == 1:
            rank = min(RIVAL_ROWS, len(owners)) - 1
            listed = distances <= np.partition(distances, rank, axis=1)[:, rank, None]
            is_rival = listed & (owners != winners[:, None])
            part, whole = least, np.where(is_rival, distances, np.inf).min(axis=1)
        else:
            part, whole = np.sort(np.pad(scores.clip(0), ((0, 0), (1, 0))), axis=1)[:, -2:].T
        share = np.divide(part, whole, out=np.ones(len(rows)), where=part < whole)
        return np.column_stack([winners, least, np.minimum(np.floor(256 * share), 255)])

    return in_batches(judge, np.arange(len(points))).T


def _bar(nearest: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    return nearest * (LEEWAY + doubts) / 256


def _rehearse(
    model: "Model",
    points: np.ndarray,
    classes: np.ndarray,
    bars: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The scales below which a class's mean wins its own rows, and those of other classes.

    For its own rows the class's prototypes are taken away, as if it were new.
    """
    _, nearest, doubts = _verdicts(model, points, without=classes)
    open_bars = _bar(nearest, doubts)
    gains, thefts = [np.empty(0)], [np.empty(0)]
    for index in rng.permutation(np.unique(classes[classes >= 0]))[:_REHEARSED_CLASSES]:
        is_own = classes == index
        own = np.flatnonzero(is_own)
        for _ in range(_DRAWS if len(own) > 1 else 0):
            shots, others = np.split(rng.permutation(own), [min(_SHOTS, len(own) - 1)])
            distances = ((points - points[shots].mean(axis=0)) ** 2).sum(axis=1) + 1e-12
            gains.append(open_bars[others] / distances[others])
            thefts.append(bars[~is_own] / distances[~is_own])
    return np.concatenate(gains), np.concatenate(thefts)


def _fair_scale(gains: np.ndarray, thefts: np.ndarray, n_classes: int) -> float:
    if not (len(gains) and len(thefts)):
        return 1.0
    gain, theft = (1 - np.sort(at).searchsorted(_SCALES) / len(at) for at in (gains, thefts))
    theft *= n_classes
    merit = gain - _LOSS_AVERSION * theft
    # Where classes lie far apart many scales do equally well, and the middle one is the safest.
    best = np.median(_SCALES[merit >= merit.max() - 0.005])
    return float(max(best, _SCALES[theft > _TOLERATED_THEFT].max(initial=0)))
