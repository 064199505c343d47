"""Finds the runs of a log: stretches of samples with one label, one recording and no gap."""

import numpy as np

from protoc.data.clock import Timing
from protoc.data.dataset import Dataset
from protoc.data.log.timing import measure
from protoc.support.errors import InputError

# A window may lack this share of its samples.
TOLERATED_LOSS = 0.1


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
    runs = _runs(restarts_of(log, timing, length) | _changes(len(log), log.y))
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


def window_spans(runs: np.ndarray, length: int, stride: int) -> np.ndarray:
    """A window every `stride` samples in each of the runs."""
    firsts = np.concatenate([np.arange(start, end - length + 1, stride) for start, end in runs])
    return np.add.outer(firsts, (0, length))


def labelled_runs(log: Dataset) -> np.ndarray:
    """The span of each run of rows that have one group, one recording and one label."""
    return _runs(_changes(len(log), log.groups, log.recordings, log.y))


def restarts_of(log: Dataset, timing: Timing, length: int) -> np.ndarray:
    """Which samples start a new recording, or follow a gap too long for a window to span."""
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
