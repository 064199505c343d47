"""Runs data through a program on the host, row by row or as the chip's stream would."""

from dataclasses import replace

import numpy as np

from protoc.data import Dataset
from protoc.model.sample import Sample
from protoc.outputs.classification import Classification
from protoc.program import Program, answers
from protoc.program.answers import NOT_READY
from protoc.simulation.result import Simulation
from protoc.support.errors import InputError
from protoc.teaching.lessons import Lessons
from protoc.windows import smoothing


def check_use(program: Program, smooth: int, as_stream: bool) -> None:
    """Raises if the options do not suit this kind of model."""
    window = program.window
    if smooth != 1 and not (window and window.slides):
        raise InputError("--smooth is for a model that was trained with --window. Leave it out.")
    if as_stream and not (window and window.finds_spans):
        raise InputError(
            "This model gives no answers of its own accord in a stream. Train it with --events "
            "or --window, or simulate it without --stream."
        )


def simulate(
    rows: Dataset, lessons: Lessons, sample: Sample, smooth: int = 1, as_stream: bool = False
) -> Simulation:
    """The answers of the program that has been taught these lessons."""
    program, labels, means = lessons.program, lessons.labels, lessons.means()
    truth = None if rows.y is None else Classification.of(labels).targets(rows)
    warnings = [*rows.warnings, *lessons.warnings]
    if rows.y is not None and truth is not None and (truth < 0).any():
        warnings.append(
            f"{np.sum(truth < 0):,} rows have a label that the model lacks, such as "
            f'"{rows.y[truth.argmin()]}". They count as wrong.'
        )
    classes = (answers.announce if as_stream else answers.predict)(program, rows.x, means)
    (sources, last_rows), held_out = rows.places, not sample.was_trained_on(rows.x)
    result = Simulation(
        labels, classes, truth, held_out, tuple(warnings), len(means), None, sources, program.noun
    )
    if rows.window and rows.window.slides and rows.cuts:
        runs = [smoothing.smooth(classes[run], smooth) for run in rows.cuts.rows_by_stream]
        return replace(result, classes=np.concatenate(runs), last_rows=last_rows)
    if not as_stream:
        return result
    # NOT_READY and UNKNOWN, which are −2 and −1, have no label.
    is_event, told = classes != NOT_READY, np.array([*labels, "", ""])[classes]
    return replace(
        result,
        classes=classes[is_event],
        truth=None if truth is None else truth[is_event],
        last_rows=last_rows[is_event],
        sources=None if sources is None else sources[is_event],
        noun="event",
        events=rows.events.score(told) if rows.events else None,
    )
