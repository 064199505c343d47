"""Cuts a log into the rows of a model that was trained on takes."""

from dataclasses import replace

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.log import cut, file_starts, labelled_runs, timing_of, unlike_training
from protoc.windows import Takes


def takes_of(log: Dataset, takes: Takes, name: str, to_learn: bool) -> Dataset:
    """A row for each whole take, as between `model_event_begin` and `model_event_end`.

    Rows `to_learn` from are what the trigger cuts, if there is one, since that is what the chip
    will compare with them.
    """
    runs, timing = labelled_runs(log), timing_of(log, name)
    warnings = [*timing.warnings, *unlike_training(log, timing, takes, name)]
    spans = runs
    if to_learn and takes.trigger:
        spans, unnoticed = _as_triggered(log, takes, runs)
        warnings += [
            f"{unnoticed:,} of the {len(runs):,} takes in {name} would not set off the trigger, "
            "so they are learned whole. Make those movements more strongly, or train again with "
            "them included."
        ] * bool(unnoticed)
    return cut(
        replace(log, warnings=(*log.warnings, *warnings)), takes, runs, spans, file_starts(log)
    )


def _as_triggered(log: Dataset, takes: Takes, runs: np.ndarray) -> tuple[np.ndarray, int]:
    """The longest event of each take, and every one of the background. And how many had none."""
    spans, unnoticed = [], 0
    for start, end in runs:
        events = start + takes.events_at_rest(log.x[start:end]).clip(max=end - start)
        is_background = log.y is not None and log.y[start] == takes.background
        if not len(events):
            events, unnoticed = np.array([[start, end]]), unnoticed + (not is_background)
        spans.append(events if is_background else events[[np.diff(events).argmax()]])
    return np.concatenate(spans), unnoticed
