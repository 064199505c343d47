"""Tells labels that are measurements or ids from labels that name classes."""

import numpy as np

from protoc.data.text import is_number

# Up to this many values can be learned as classes, whatever they stand for, if they are repeated.
MOST_LEVELS, _FEW_LEVELS, _MOSTLY = 30, 10, 0.75
LONE_SHARE = 0.1
# Fractions are classes, as 0.5 kg and 1.5 kg may be, while they are few and each is repeated.
FEW_FRACTIONS = 10
# A feature follows the labels' order if it correlates this well, and this far beyond chance.
_ORDERED, _STANDARD_ERRORS = 0.6, 4.0
ROWS_TRIED = 20_000
_FEWEST_READINGS, _MOST_CHANNELS = 6, 12


def are_ids(labels: list[str], counts: np.ndarray) -> bool:
    """Whether the labels are ids, or amounts such as prices, of which a few repeat by chance."""
    if counts.sum() > 30 and len(labels) > 0.9 * counts.sum():
        return True
    lone = np.sum(counts == 1)
    return bool(lone > max(30, counts.sum() / 3)) and all(map(is_number, labels))


def is_continuous(labels: list[str], counts: np.ndarray) -> bool:
    values = [label.replace(",", ".") for label in labels]
    if not all(map(is_number, values)) or all(float(value).is_integer() for value in values):
        return False
    are_lone = np.mean(counts == 1) > LONE_SHARE
    return bool(len(labels) > (FEW_FRACTIONS if are_lone else MOST_LEVELS))


def is_measured(values: np.ndarray, x: np.ndarray) -> bool:
    """Whether the rows' labels are amounts, such as ages or prices.

    Numbered classes leave few numbers out, often have equally many rows, and come in no order.
    """
    distinct, counts = np.unique(values, return_counts=True)
    has_gaps, lone = np.ptp(distinct) > 1.1 * len(distinct), np.mean(counts == 1)
    if len(distinct) <= MOST_LEVELS:
        return bool(has_gaps and len(distinct) > _FEW_LEVELS and lone > _MOSTLY)
    if counts.std() < 0.5 * np.sqrt(counts.mean()) and counts.min() > 1:
        return False
    if has_gaps and lone > LONE_SHARE:
        return True
    rows = slice(None, None, 1 + len(x) // ROWS_TRIED)
    return _has_order(values[rows], x[rows])


def ends_in_a_reading(before: np.ndarray, last: np.ndarray) -> bool:
    """Whether the last column is only one more of a line of samples, of some number of channels."""
    before, last = before[:ROWS_TRIED, -3 * _MOST_CHANNELS :].astype(float), last[:ROWS_TRIED]
    if before.shape[1] + 1 < _FEWEST_READINGS or len(np.unique(last)) <= 2:
        return False
    return any(
        all(_are_alike(last, before[:, -back * channels]) for back in (1, 2, 3))
        for channels in range(1, before.shape[1] // 3 + 1)
    )


def _are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    sizes = [(column.std(), len(np.unique(column))) for column in (one, other)]
    is_as_spread = all(a <= 2 * b and b <= 2 * a for a, b in zip(*sizes, strict=True))
    are_whole = {not (column % 1).any() for column in (one, other)}
    is_near = abs(one.mean() - other.mean()) <= 0.6 * max(one.std(), other.std())
    return is_as_spread and len(are_whole) == 1 and bool(is_near)


def _has_order(values: np.ndarray, x: np.ndarray) -> bool:
    """Whether the mean of some feature rises or falls from each label to the next."""
    order = np.argsort(values, kind="stable")
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    means = np.add.reduceat(x[order].astype(float), starts) / counts[:, None]
    means, ranks = means - means.mean(axis=0), np.arange(len(counts)) - (len(counts) - 1) / 2
    spreads = np.linalg.norm(means, axis=0) * np.linalg.norm(ranks)
    best = np.max(np.abs(ranks @ means)[spreads > 0] / spreads[spreads > 0], initial=0)
    return bool(best > max(_ORDERED, _STANDARD_ERRORS / np.sqrt(len(counts))))
