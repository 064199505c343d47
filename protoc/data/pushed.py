"""Cuts a log as a chip would, which gets each file's samples and knows nothing of the labels."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.events import Events
from protoc.data.log import cut, file_starts, labelled_runs, timing_of, unlike_training
from protoc.windows import Takes, Window


def as_pushed(log: Dataset, window: Window | Takes, name: str) -> Dataset:
    """A row for each prediction that `model_push` makes. Its label is that of its middle sample."""
    timing, restarts = timing_of(log, name), file_starts(log)
    files = np.array(list(pairwise([0, *restarts, len(log)])))
    spans = np.concatenate([first + window.predicted(log.x[first:end]) for first, end in files])
    middles = spans.sum(axis=1) // 2
    faults = timing.warnings if isinstance(window, Takes) else timing.window_warnings
    warnings = (*log.warnings, *faults, *unlike_training(log, timing, window, name))
    rows = cut(replace(log, warnings=warnings), window, files, spans, restarts)
    rows = replace(rows, y=None if log.y is None else log.y[middles])
    if not isinstance(window, Takes):
        return rows

    cut_short = sum(
        bool((window.events_at_rest(log.x[first:end]) > end - first).any())
        for first, end in files
        if log.y is None or log.y[end - 1] != window.background
    )
    if cut_short:
        warning = (
            f"{cut_short:,} of the {len(files):,} files end before the trigger has seen a pause, "
            "so their last movement gets no answer. Leave a second of stillness after a movement."
        )
        rows = replace(rows, warnings=(*warnings, warning))
    if log.y is None:
        return rows
    runs = labelled_runs(log)
    takes = np.searchsorted(runs[:, 0], middles, "right") - 1
    labels, lengths = log.y[runs[:, 0]], np.diff(runs).ravel()
    rate = timing.rate_hz or window.rate_hz
    return replace(rows, events=Events(labels, lengths, takes, len(spans), window.background, rate))
