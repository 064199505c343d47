"""Lowers a metric for each class to a map into a space of that class's own."""

import numpy as np

from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.program.ops import COORDINATE_TOP, UINT16_TOP, Metrics, Search
from protoc.quantizer.frame import Frame, deciding_distances, principal_axes
from protoc.quantizer.hidden import Signal
from protoc.quantizer.linear import finest_unit, lower_filters


def lower_metrics(model: Model, signal: Signal) -> Search:
    """`signal` is the embedding, and the model's rows are in order of class."""
    assert model.metrics is not None
    deciding = deciding_distances(model, signal.floats)
    # A query that is clipped to a class's box is still this far from all the rows in it.
    margin = np.sqrt(np.quantile(deciding, 0.9))
    finest = np.sqrt(np.quantile(deciding, 0.995) / UINT16_TOP)

    maps, spaces, centres = [], [], []
    for index, metric in enumerate(model.metrics.astype(np.float64)):
        metric = principal_axes(np.atleast_2d(np.cov(metric @ signal.floats.T, ddof=0))) @ metric
        points = model.prototypes.points[model.vote.ballots == index] @ metric.T
        low, high = _box(points, signal.floats @ metric.T, margin)
        maps.append(signal.feeding(Linear(metric, np.zeros(len(metric)))))
        spaces.append(points)
        centres.append((low + high) / 2)
        finest = max(finest, (high - low).max() / (COORDINATE_TOP - 1), 2 * finest_unit(maps[-1]))

    # Distances are compared between classes, so all the spaces have one unit.
    unit = float(finest) or 1.0
    frames = [Frame(unit, Search.ORIGIN - centre / unit, 8) for centre in centres]
    ops = (lower_filters(to, frame, signal.means) for to, frame in zip(maps, frames, strict=True))
    rows = [frame.coordinates(points) for frame, points in zip(frames, spaces, strict=True)]
    metrics = Metrics(tuple(ops), np.cumsum([len(points) for points in spaces]))
    return Search(np.vstack(rows), 8, metrics=metrics, unit=unit)


def _box(points: np.ndarray, queries: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Around the points, with as much of the margin as queries reach into."""
    if len(points) == 0:
        return queries[0], queries[0]
    low, high = points.min(axis=0), points.max(axis=0)
    least, most = queries.min(axis=0), queries.max(axis=0)
    return least.clip(low - margin, low), most.clip(high, high + margin)
