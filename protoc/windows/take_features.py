"""The specification of a take's readings. The chip gives these integers, for every signal.

The statistics are a window's, as averages over the take, since takes differ in length. Means,
steps and bands are in sixteenths of a level, and deviations in eighths. Quotients and roots drop
their fraction.
"""

from collections.abc import Callable, Iterator

import numpy as np

from protoc.windows.features import BATCH_LEVELS, CORRELATION_BITS, band_pass, logarithm
from protoc.windows.frontend import Feature, Frontend

MEAN_BITS, DEVIATION_BITS = 4, 3
# Before it would pass this, the count of samples is halved with every sum, so none overflows.
MAX_COUNT = 2**15
# A cell of the shape holds a byte, and stands for up to 2^15 samples.
CELL_BITS, MAX_STRIDE_BITS = 4, 15


def readings(takes: Frontend, samples: np.ndarray, spans: np.ndarray, points: int) -> np.ndarray:
    """A float32 row for each span: the features, and then the shape in that many points."""
    rows = np.empty((len(spans), takes.n_readings), np.float32)
    lengths, count, used = spans[:, 1] - spans[:, 0], len(takes.features), takes.used
    for batch in _batches(lengths, len(takes.channels)):
        # Shorter takes repeat their last sample, which changes no extreme and adds no step.
        places = np.minimum(np.arange(lengths[batch].max()), lengths[batch, None] - 1)
        x = takes.levels(samples[spans[batch, :1] + places])
        if count:
            rows[batch, :count] = _statistics(takes.features, x, lengths[batch])
        for row, levels in zip(batch, x, strict=True) if points else ():
            rows[row, count:] = shape(levels[: lengths[row], used], points).ravel()
    return rows


def shape(levels: np.ndarray, points: int) -> np.ndarray:
    """A take's levels as bytes, stretched or squeezed to that many rows.

    The chip keeps twice as many cells. Whenever they are full it merges them in pairs, and from
    then on each new cell is the mean of twice as many samples.
    """
    width = levels.shape[1]
    cells, bits = levels[:0], 0
    while True:
        count = min(2 * points - len(cells), len(levels) >> bits)
        sums = levels[: count << bits].reshape(count, 1 << bits, width).sum(axis=1)
        cells, levels = np.vstack([cells, sums >> (bits + CELL_BITS)]), levels[count << bits :]
        if len(cells) < 2 * points:
            break
        cells, bits = (cells[::2] + cells[1::2] + 1) >> 1, min(bits + 1, MAX_STRIDE_BITS)
    if 2 * len(levels) >= 1 << bits:  # The last cell counts if it is half full.
        cells = np.vstack([cells, levels.sum(axis=0) // len(levels) >> CELL_BITS])
    # Each point is the mean of its share of the cells, of which the outer two may count in part.
    sums = cells.repeat(points, axis=0).reshape(points, len(cells), width).sum(axis=1)
    return (sums + len(cells) // 2) // len(cells)


def _statistics(features: tuple[Feature, ...], x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`x` has a level for each take, sample and channel."""
    is_within = np.arange(x.shape[1]) < lengths[:, None]

    def total(values: np.ndarray) -> np.ndarray:
        values = values * is_within
        sums = values[:, :MAX_COUNT].sum(axis=1)
        for at in range(MAX_COUNT, x.shape[1], MAX_COUNT // 2):
            sums = (sums >> (lengths > at)) + values[:, at : at + MAX_COUNT // 2].sum(axis=1)
        return sums

    count, totals = total(is_within), [total(channel) for channel in np.moveaxis(x, 2, 0)]
    bands = [feature for feature in features if feature.statistic == "band"]
    inputs, numbers = x[:, :, [f.channel for f in bands]], np.array([f.other for f in bands])
    outputs = np.abs(band_pass(inputs, numbers)) if bands else inputs

    def covariance(a: int, b: int) -> np.ndarray:
        scaled = count * total(x[:, :, a] * x[:, :, b]) - totals[a] * totals[b]
        return _quotient(scaled << 2 * DEVIATION_BITS, count * count)

    deviations = [np.sqrt(covariance(at, at)).astype(np.int64) for at in range(x.shape[2])]

    def correlation(a: int, b: int) -> np.ndarray:
        return _quotient(covariance(a, b), (deviations[a] * deviations[b] >> CORRELATION_BITS) + 1)

    def strength(values: np.ndarray) -> np.ndarray:
        """One level is added, so that faint noise does not span octaves."""
        return logarithm((total(values) << MEAN_BITS) // count + (1 << MEAN_BITS))

    def steps(channel: int) -> np.ndarray:
        return np.abs(np.diff(x[:, :, channel], prepend=x[:, :1, channel]))

    statistics: dict[str, Callable[[Feature], np.ndarray]] = {
        "mean": lambda f: (totals[f.channel] << MEAN_BITS) // count,
        "deviation": lambda f: logarithm(deviations[f.channel] + (1 << DEVIATION_BITS)),
        "correlation": lambda f: correlation(f.channel, f.other),
        "minimum": lambda f: x[:, :, f.channel].min(axis=1),
        "maximum": lambda f: x[:, :, f.channel].max(axis=1),
        "difference": lambda f: strength(steps(f.channel)),
        "band": lambda f: strength(outputs[:, :, bands.index(f)]),
    }
    return np.column_stack([statistics[feature.statistic](feature) for feature in features])


def _quotient(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """As C divides."""
    return np.sign(top) * (np.abs(top) // bottom)


def _batches(lengths: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """The numbers of takes that are about as long as each other, a few at a time."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        count = max(BATCH_LEVELS // (lengths[order[0]] * width), 1)
        yield order[:count]
        order = order[count:]
