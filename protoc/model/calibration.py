"""How a model fared on rows that it had not seen. Confidence and "unknown" are set from this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from protoc.support.batches import in_batches

if TYPE_CHECKING:
    from protoc.model.model import Model

MAX_ROWS = 6000
# A model that trained on all rows does a little better on new ones than its siblings did. This
# many of its training rows for each held-out one make up for that.
_TRAINING_SHARE = 0.08
# A rival class is looked for among this many prototypes.
RIVAL_ROWS = 8
# A learned mean must be nearer than the nearest prototype's distance × (LEEWAY + doubt) / 256.
LEEWAY = 32

# Learning is rehearsed with means of a few rows of some training classes.
_SHOTS, _DRAWS, _REHEARSED_CLASSES, _REHEARSED_ROWS = 5, 8, 32, 2000
_SCALES = np.geomspace(1 / 32, 16, 217)
# The most rows that a learned class may take from all others, as a share of one class's rows.
# Classes that the embedding never saw take about half as many again.
_TOLERATED_THEFT = 0.07
# Prototypes that training moved away from the rows add much the same to every distance. Then this
# quantile of the distances is added to a mean's too, if that wins so much more in rehearsal.
_HANDICAP, _HANDICAP_PAYS = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Calibration:
    """Rows like those to come: each answer's doubt and distance, and whether it was right.

    All but the last `training_rows` were held out. `mean_scale` is the factor that makes a learned
    mean's distance comparable with a prototype's, and `mean_handicap` the quantile of `distances`
    that is then added to it, if any.
    """

    doubts: np.ndarray
    distances: np.ndarray
    right: np.ndarray
    mean_scale: float
    training_rows: int = 0
    # Where the rows are windows that overlap: how many separate ones they are worth.
    independent_rows: int | None = None
    # The share of its own rows that a learned mean won in rehearsal.
    mean_wins: float | None = None
    mean_handicap: float | None = None

    @property
    def is_held_out(self) -> bool:
        return self.training_rows < len(self.right)

    @property
    def n_rows(self) -> int:
        """How many rows this rests on."""
        rows = len(self.right) - self.training_rows * self.is_held_out
        return min(rows, self.independent_rows or rows)


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What a model made of some rows. `_rehearse` explains `gains` and `thefts`."""

    doubts: np.ndarray
    distances: np.ndarray
    right: np.ndarray
    gains: np.ndarray
    thefts: np.ndarray
    # A typical distance, which is not zero even if the rows are prototypes themselves.
    yardstick: float


def calibrate_on_rows(model: "Model", x: np.ndarray, classes: np.ndarray) -> Calibration:
    """From raw rows that the model did not train on."""
    return _pooled([_outcome(model, x[:MAX_ROWS], classes[:MAX_ROWS])], len(model.labels))


def calibrate_on_training_rows(model: "Model") -> Calibration | None:
    """From the model's sample, for want of better rows.

    A row that is a prototype itself is judged without that one, and so needs another of its class.
    """
    sample, owners = model.sample, _owners(model)
    nearest = in_batches(
        lambda points: model.distances(points).min(axis=1), model.transform(sample.x)
    )
    has_others = np.isin(sample.classes, np.flatnonzero(np.bincount(owners) > 1))
    rows = (sample.classes >= 0) & (has_others | (nearest > _touching(model)))
    if not rows.any():
        return None
    outcome = _outcome(model, sample.x[rows], sample.classes[rows], leave_out=True)
    return replace(_pooled([outcome], len(model.labels)), training_rows=int(rows.sum()))


def carry_over(before: "Model", after: "Model") -> Calibration | None:
    """A calibration for a model that was cut down from another, and has the same sample.

    After small cuts the earlier one still holds. After deep ones it flatters the model even more
    than its own training rows do.
    """
    held, old, new = before.calibration, *map(calibrate_on_training_rows, (before, after))
    if not (held and old and new):
        return None
    if np.quantile(new.doubts, 0.95) > np.quantile(held.doubts, 0.95):
        return new
    unit = new.distances.mean() / (old.distances.mean() or 1)
    scale = held.mean_scale * new.mean_scale / old.mean_scale
    return replace(held, distances=held.distances * unit, mean_scale=scale)


def calibrate_on_folds(
    model: "Model", x: np.ndarray, classes: np.ndarray, folds: Sequence[tuple["Model", np.ndarray]]
) -> Calibration:
    """From sibling models, each with the numbers of the rows of `x` that it did not train on.

    Doubt is a ratio, and carries over as it is. Distances and the means' scale are corrected by
    how the model differs from a sibling on rows that both trained on.
    """
    rng, n_classes = np.random.default_rng(0), len(model.labels)

    some = np.random.default_rng(1).permutation(len(x))[:_REHEARSED_ROWS]
    handicap = _best_handicap(model, x[some], classes[some])

    def outcome(of: "Model", rows: np.ndarray) -> _Outcome:
        return _outcome(of, x[rows], classes[rows], handicap=handicap)

    unseen, seen, own = [], [], []
    for fold, held_out in folds:
        rows = rng.permutation(held_out)[: MAX_ROWS // len(folds)]
        if fold.prototypes.points is model.prototypes.points:
            return calibrate_on_rows(model, x[rows], classes[rows])
        shared = rng.permutation(np.delete(np.arange(len(x)), held_out))
        shared = shared[: _REHEARSED_ROWS // len(folds)]
        if not np.isfinite(fold.distances(fold.transform(x[rows[:100]]))).all():
            continue  # A fit to a row or two can break down.
        seen.append(outcome(fold, shared))
        own.append(outcome(model, shared))
        found, unit = outcome(fold, rows), own[-1].yardstick / seen[-1].yardstick
        unseen.append(replace(found, distances=found.distances * unit))

    if not unseen:
        alone = calibrate_on_rows(model, x, classes)
        return replace(alone, training_rows=len(alone.right))
    on_unseen, on_seen, on_own = (_pooled(each, n_classes) for each in (unseen, seen, own))
    extra = min(round(_TRAINING_SHARE * len(on_unseen.right)), len(on_own.right))
    return Calibration(
        np.append(on_unseen.doubts, on_own.doubts[:extra]),
        np.append(on_unseen.distances, on_own.distances[:extra]),
        np.append(on_unseen.right, on_own.right[:extra]),
        on_unseen.mean_scale * on_own.mean_scale / on_seen.mean_scale,
        extra,
        mean_wins=on_own.mean_wins,
        mean_handicap=handicap,
    )


def _best_handicap(model: "Model", x: np.ndarray, classes: np.ndarray) -> float | None:
    without, with_one = (
        _pooled([_outcome(model, x, classes, handicap=share)], len(model.labels)).mean_wins or 0
        for share in (None, _HANDICAP)
    )
    return _HANDICAP if with_one > without + _HANDICAP_PAYS else None


def _outcome(
    model: "Model",
    x: np.ndarray,
    classes: np.ndarray,
    leave_out: bool = False,
    handicap: float | None = None,
) -> _Outcome:
    points = model.transform(x)
    winners, nearest, doubts = _verdicts(model, points, leave_out=leave_out)
    right, few = winners == classes, slice(_REHEARSED_ROWS)
    offset = float(np.quantile(nearest, handicap)) if handicap else 0
    bars = right * _bar(nearest - offset, doubts)
    rehearsed = _rehearse(model, points[few], classes[few], bars[few], offset)
    yardstick = nearest.mean() + 0.002 * model.distances(points[:100]).mean()
    return _Outcome(doubts, nearest, right, *rehearsed, float(yardstick) or 1.0)


def _pooled(outcomes: list[_Outcome], n_classes: int) -> Calibration:
    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(outcome, field) for outcome in outcomes])

    scale = _fair_scale(joined("gains"), joined("thefts"), n_classes)
    doubts = joined("doubts").astype(np.uint8)
    distances = joined("distances").clip(0, np.finfo(np.float32).max).astype(np.float32)
    wins = float(np.mean(joined("gains") > scale)) if len(joined("gains")) else None
    return Calibration(doubts, distances, joined("right"), scale, mean_wins=wins)


def _verdicts(
    model: "Model", points: np.ndarray, without: np.ndarray | None = None, leave_out: bool = False
) -> np.ndarray:
    """Each point's winner, least distance and doubt, as `program.answers` defines them.

    `without` names a class for each point, whose prototypes are taken to be absent.
    `leave_out` takes away one prototype that is the point itself.
    """
    ballots, n_classes = model.vote.ballots, len(model.labels)
    owners, touching = _owners(model), _touching(model) if leave_out else -1

    def judge(rows: np.ndarray) -> np.ndarray:
        distances = model.distances(points[rows])
        absent = 1e3 * distances.max()
        itself = np.flatnonzero(distances.min(axis=1) <= touching)
        distances[itself, distances[itself].argmin(axis=1)] = absent
        if without is not None:
            distances = np.where(owners == without[rows, None], absent, distances)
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


def _owners(model: "Model") -> np.ndarray:
    ballots = model.vote.ballots
    return ballots if ballots.ndim == 1 else ballots.argmax(axis=1)


def _touching(model: "Model") -> float:
    """The squared distance within which a point is a prototype, but for rounding."""
    return 1e-8 * float(model.prototypes.points.var(axis=0).sum()) + 1e-12


def _bar(nearest: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    return nearest * (LEEWAY + doubts) / 256


def _rehearse(
    model: "Model", points: np.ndarray, classes: np.ndarray, bars: np.ndarray, offset: float
) -> tuple[np.ndarray, np.ndarray]:
    """The scales below which a class's mean wins its own rows, and those of other classes.

    For its own rows the class's prototypes are taken away, as if it were new.
    """
    _, nearest, doubts = _verdicts(model, points, without=classes)
    open_bars, rng = _bar(nearest - offset, doubts), np.random.default_rng(0)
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
    merit = gain - theft
    # Where classes lie far apart many scales do equally well, and the middle one is the safest.
    best = np.median(_SCALES[merit >= merit.max() - 0.005])
    return float(max(best, _SCALES[theft > _TOLERATED_THEFT].max(initial=0)))
