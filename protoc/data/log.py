"""Cuts a log of samples into windows, and says which must stay together in validation."""

from dataclasses import replace

import numpy as np

from protoc.data.clock import Timing, is_near
from protoc.data.dataset import Cuts, Dataset
from protoc.data.ranges import sample_warnings
from protoc.data.timing import measure
from protoc.support.errors import InputError
from protoc.windows import Frontend, Takes, Window

# A class that was recorded only once is cut into about this many stretches.
STRETCHES = 5
# A window may lack this share of its samples.
TOLERATED_LOSS = 0.1


def windows_of(log: Dataset, window: Window, name: str) -> Dataset:
    """The rows that a trained model's window makes of a log."""
    timing = timing_of(log, name)
    runs, warnings = unbroken_runs(log, timing, window.length, name)
    warnings += unlike_training(log, timing, window, name)
    restarts = tuple(np.flatnonzero(_restarts(log, timing, window.length)).tolist())
    log = replace(log, warnings=(*log.warnings, *warnings))
    return cut(log, window, runs, window_spans(runs, window.length, window.hop), restarts)


def unlike_training(log: Dataset, timing: Timing, window: Frontend, name: str) -> list[str]:
    """Warnings about another rate, or another range of readings."""
    warnings = []
    if timing.rate_hz and window.rate_hz and not is_near(timing.rate_hz, window.rate_hz):
        warnings.append(
            f"{name} is sampled at {timing.rate_hz:g} Hz, and the model was trained at "
            f"{window.rate_hz:g} Hz. Its answers will be poor."
        )
    return warnings + sample_warnings(log.x, window, name)


def timing_of(log: Dataset, name: str) -> Timing:
    if not log.clock:
        return Timing(None, np.zeros(len(log), np.float32))
    # With no recordings named, a pause between two labels is no fault.
    takes = log.y if log.recordings is None else log.recordings
    return measure(log.clock, _runs(_changes(len(log), log.groups, takes)), name, log.origin)


def unbroken_runs(
    log: Dataset, timing: Timing, length: int, name: str
) -> tuple[np.ndarray, list[str]]:
    """The start and end of each run of samples that can hold a window, and what to warn of."""
    runs = _runs(_restarts(log, timing, length) | _changes(len(log), log.y))
    sizes = np.diff(runs).ravel()
    if sizes.max() < length:
        raise InputError(
            f"{name} has no run of {length:,} samples with one label, in one recording and with "
            f"no gap; the longest has {sizes.max():,}. Record for longer, put the rows in order "
            "of time, or train with a shorter --window."
        )
    warnings = list(timing.window_warnings)
    if len(short := sizes[sizes < length]):
        warnings.append(
            f"{short.sum():,} samples of {name} are left out, as they lie in runs that are "
            f"shorter than a window ({len(short):,} of {len(runs):,} runs)."
        )
    return runs[sizes >= length], warnings


def cut(
    log: Dataset,
    window: Window | Takes,
    runs: np.ndarray,
    spans: np.ndarray,
    restarts: tuple[int, ...] = (),
) -> Dataset:
    """A row for each of the spans, which lie within the runs."""
    return replace(
        log.take(spans[:, 0]),
        x=window.rows(log.x, spans),
        feature_names=window.reading_names,
        window=window,
        cuts=Cuts(log.x, runs, spans, restarts, log.y),
    )


def file_starts(log: Dataset) -> tuple[int, ...]:
    """The first sample of each file but the first."""
    return tuple(log.origin.starts[1:].tolist()) if log.origin else ()


def window_spans(runs: np.ndarray, length: int, stride: int) -> np.ndarray:
    """A window every `stride` samples in each of the runs."""
    firsts = np.concatenate([np.arange(start, end - length + 1, stride) for start, end in runs])
    return np.add.outer(firsts, (0, length))


def labelled_runs(log: Dataset) -> np.ndarray:
    """The span of each run of rows that have one group, one recording and one label."""
    return _runs(_changes(len(log), log.groups, log.recordings, log.y))


def grouped(log: Dataset, runs: np.ndarray, length: int, hop: int) -> tuple[Dataset, np.ndarray]:
    """The log with the groups that validation holds out, and runs that each lie in one group.

    They are the user's groups, else whole recordings, else stretches. Since a window lies within
    a run, two windows that share a sample are always in one group.
    """
    assert log.y is not None
    firsts = runs[:, 0]
    if log.groups is not None and np.ptp(log.groups[firsts]):
        return log, runs
    takes = np.zeros(len(runs), int) if log.recordings is None else log.recordings[firsts]
    classes = np.unique(log.y[firsts], return_inverse=True)[1]
    # Holding out a class's only recording would leave nothing to learn it from.
    only_take = np.bincount(np.unique(np.c_[classes, takes], axis=0)[:, 0]) == 1
    is_cut = np.isin(takes, takes[only_take[classes]])
    totals = np.bincount(classes, np.diff(runs).ravel())

    groups, following = np.zeros(len(log), np.int32), takes.max() + 1
    pieces: list[tuple[int, int]] = []
    for (start, end), take, index, cuts in zip(runs, takes, classes, is_cut, strict=True):
        wanted = round(STRETCHES * (end - start) / totals[index]) if cuts else 1
        for piece in _stretches(start, end, wanted, length, hop):
            groups[slice(*piece)] = following + len(pieces) if cuts else take
            pieces.append(piece)
    kind = "stretches" if is_cut.all() else "recordings" + " and stretches" * bool(is_cut.any())
    warning = f"All the rows are of one group, so validation holds out {kind}."
    warnings = log.warnings + (warning,) * (log.groups is not None)
    return replace(log, groups=groups, group_kind=kind, warnings=warnings), np.array(pieces)


def grouped_table(table: Dataset) -> Dataset:
    """As `grouped`, for rows that are learned one by one. Those of one recording are much alike."""
    if table.y is None or (table.groups is None and table.recordings is None):
        return table
    if table.recordings is None and table.groups is not None and not np.ptp(table.groups):
        warning = "All the rows are of one group, so validation holds out single rows."
        return replace(table, groups=None, warnings=(*table.warnings, warning))
    return renumbered(grouped(table, labelled_runs(table), 1, 1)[0])


def renumbered(data: Dataset) -> Dataset:
    """With no number left out among the groups."""
    assert data.groups is not None
    return replace(data, groups=np.unique(data.groups, return_inverse=True)[1])


def _stretches(start: int, end: int, wanted: int, length: int, hop: int) -> list[tuple[int, int]]:
    """Up to that many parts of a run. Each starts on a hop and holds a window."""
    least = -(-length // hop)
    hops = (end - start) // hop
    count = max(min(wanted, hops // least), 1)
    starts = [start + part * hops // count * hop for part in range(count)]
    return list(zip(starts, [*starts[1:], end], strict=True))


def _restarts(log: Dataset, timing: Timing, length: int) -> np.ndarray:
    return _changes(len(log), log.groups, log.recordings) | (timing.lost > TOLERATED_LOSS * length)


def _changes(count: int, *columns: np.ndarray | None) -> np.ndarray:
    """Which rows differ from the one before in any of these columns."""
    changes = np.zeros(count, bool)
    for column in columns:
        if column is not None:
            changes[1:] |= column[1:] != column[:-1]
    return changes


def _runs(breaks: np.ndarray) -> np.ndarray:
    edges = np.unique([0, *np.flatnonzero(breaks), len(breaks)])
    return np.column_stack([edges[:-1], edges[1:]])
