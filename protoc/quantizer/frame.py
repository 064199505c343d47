"""Chooses the axes, the origin and the unit of the integer space that is searched."""

from dataclasses import dataclass, replace

import numpy as np

from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes
from protoc.program.ops import COORDINATE_TOP, UINT16_TOP, WIDE_TOP, Search

# A table with more zeros than this has them by design, and they are worth keeping.
SPARSE_FROM = 0.2


@dataclass(frozen=True)
class Frame:
    """`coordinate = value / unit + origin`. Queries are clipped to `low..high`."""

    unit: float
    origin: np.ndarray
    bits: int
    low: int = 0
    high: int = COORDINATE_TOP

    def search(self, points: np.ndarray) -> Search:
        spacing = 1 << max(7 - self.bits, 0)
        top = (WIDE_TOP if self.bits == 16 else COORDINATE_TOP) // spacing
        codes = np.floor((points / self.unit + self.origin) / spacing + 0.5).clip(0, top)
        return Search(codes.astype(np.int64) * spacing, self.bits)


def reorient(model: Model) -> Model:
    """The same classifier, with its rows in order of class and its axes in order of variance."""
    [layer], prototypes, vote = model.layers, model.prototypes, model.vote
    points = prototypes.points.astype(np.float64)
    if vote.ballots.ndim == 2:
        return model  # Every row is read in full, so no order is faster than another.
    by_class = np.argsort(vote.ballots, kind="stable")

    queries = model.transform(model.sample.x)
    spread = np.atleast_2d(np.cov(queries.T, ddof=0) + np.cov(points.T, ddof=0))
    used = layer.weights[:, layer.weights.any(axis=0)]
    if layer.bits or prototypes.bits or _is_sparse(used) or _is_sparse(points):
        # A rotation would destroy a grid or the zeros.
        order = np.argsort(-spread.diagonal(), kind="stable")
        axes = np.eye(len(order))[order]
        steps = None if layer.steps is None else layer.steps[order]
    else:
        axes, steps = np.linalg.eigh(spread).eigenvectors.T[::-1], None
        axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return replace(
        model,
        layers=(Linear(axes @ layer.weights, axes @ layer.bias, layer.bits, steps),),
        prototypes=replace(prototypes, points=points[by_class] @ axes.T),
        vote=replace(vote, ballots=vote.ballots[by_class]),
    )


def choose_frame(model: Model, queries: np.ndarray, wide: bool) -> Frame:
    prototypes = model.prototypes
    points = prototypes.points
    # Any finer, and the distances that decide the vote would saturate.
    finest = np.sqrt(_deciding_distance(model, queries) / UINT16_TOP)
    if prototypes.bits and not wide:
        frame = _grid_frame(prototypes)
        if frame.unit >= finest:
            return frame

    low, high = np.quantile(queries, [0.001, 0.999], axis=0)
    low, high = np.minimum(low, points.min(axis=0)), np.maximum(high, points.max(axis=0))
    if prototypes.bits and prototypes.step:  # The model learned with its queries clipped.
        high = np.full(len(low), 2 ** (prototypes.bits - 1) * prototypes.step)
        low = -high
    centre = np.zeros(len(low)) if _is_sparse(points) else (low + high) / 2
    top = WIDE_TOP if wide else COORDINATE_TOP
    reach = max((high - centre).max(), (centre - low).max())
    unit = max(reach / (top // 2), 0 if wide else finest) or 1.0
    return Frame(unit, (top + 1) // 2 - centre / unit, 16 if wide else 8, high=top)


def _grid_frame(prototypes: Prototypes) -> Frame:
    assert prototypes.bits and prototypes.step
    spacing = 1 << 7 - prototypes.bits
    origin = np.full(prototypes.points.shape[1], 64 - spacing / 2)
    margin = spacing // 2
    bits = 8 if prototypes.bits == 7 else prototypes.bits
    high = min(128 - margin, COORDINATE_TOP)
    return Frame(prototypes.step / spacing, origin, bits, -margin, high)


def _deciding_distance(model: Model, queries: np.ndarray) -> float:
    """The greatest squared distance that matters for nearly all rows."""
    distances = model.prototypes(queries[:500])
    nats = 2 if model.vote.ballots.ndim == 1 else 6
    within = np.minimum(distances.min(axis=1) + nats / model.vote.gamma**2, distances.max(axis=1))
    return float(np.quantile(within, 0.995))


def _is_sparse(table: np.ndarray) -> bool:
    return bool(table.size and np.mean(table == 0) > SPARSE_FROM)
