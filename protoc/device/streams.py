"""Pushes samples through the stream on a board, and compares it with the simulator."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from protoc.data.dataset import Cuts
from protoc.device.remote import Mismatch, RemoteModel
from protoc.device.remote_stream import RemoteStream
from protoc.device.stream_runs import Run, runs_of
from protoc.program import Program, answers, simulator
from protoc.program.answers import NOT_READY
from protoc.program.means import Means
from protoc.windows import signals
from protoc.windows.smoothing import smooth

# Pushing a log's whole numbers again as integers soon finds nothing new.
MAX_INTEGER_SAMPLES = 10_000


def check_streams(
    model: RemoteModel,
    program: Program,
    cuts: Cuts | None,
    means: Means,
    on_progress: Callable[[float], None],
) -> tuple[dict[int, Mismatch], int]:
    """Pushes made-up signals, and then each run of samples that the rows of `cuts` came from.

    Returns the first mismatch of each row by its number, and how many of the samples were pushed.
    """
    assert program.window
    found: dict[int, Mismatch] = {}
    runs, n_samples = list(runs_of(program.window, cuts)), 0
    total, done = sum(len(run.samples) for run in runs), 0

    def check(run: Run, share: float) -> dict[int, Mismatch]:
        """By the number of samples after which each was seen."""

        def exchange() -> dict[int, Mismatch]:
            differences: dict[int, Mismatch] = {}
            stream = RemoteStream(model.link, program, run.smoothing)
            for end, difference in _compare(stream, program, run, means):
                if difference:
                    differences.setdefault(end, difference)
                on_progress((done + share * end) / total)
            return differences

        return model.confirm("A stream", lambda: model.persist(exchange), bool)

    for run in runs:
        floats = run.samples.astype(np.float32)
        differences = check(replace(run, samples=floats), share=1)
        done += len(run.samples)
        left = None if run.first is None else max(MAX_INTEGER_SAMPLES - n_samples, 0)
        some = run.samples[:left]
        whole = signals.as_integers(some)
        if run.first is None or (len(some) and np.array_equal(some, whole)):
            differences = check(replace(run, samples=whole), share=0) | differences
        if run.first is None or cuts is None:
            for difference in differences.values():
                found.setdefault(0, difference)
            continue
        n_samples += len(run.samples)
        # A run that ends before any row starts has its mismatches charged to the first row.
        last = max(int(np.searchsorted(cuts.firsts, run.first + len(run.samples))), 1)
        for end, difference in differences.items():
            row = min(int(np.searchsorted(cuts.spans[:, 1], run.first + end)) + 1, last)
            found.setdefault(row, replace(difference, row=row))
    return found, n_samples


def _compare(
    stream: RemoteStream, program: Program, run: Run, means: Means
) -> Iterator[tuple[int, Mismatch | None]]:
    """For each prediction, and for the samples after the last: where it ends, and any fault."""
    window, samples = program.window, run.samples
    assert window
    spans = window.spans(len(samples)) if run.is_marked else window.predicted(samples)
    readings = window.rows(samples, spans)
    results = (answers.predict if run.is_marked else answers.announce)(program, readings, means)
    results = smooth(results, run.smoothing)
    counts = np.append(0, np.cumsum(results != NOT_READY)) % 2**16
    stage, names, start = window.noun, window.reading_names, 0
    if run.is_marked:
        stream.begin_take()
    for row, inputs in enumerate(simulator.encode(program.encode, readings)):
        end = int(spans[row, 1])
        count, result, encoded = stream.push(samples[start:end])
        if run.is_marked:
            count, result, encoded = stream.end_take()
        elif result == NOT_READY and program.background is not None:
            encoded = stream.read_input()
        start, difference = end, None
        if count != counts[row + 1] or len(encoded) != len(inputs):
            difference = Mismatch(0, stage, "the number of answers", int(counts[row + 1]), count)
        elif (encoded != inputs).any():
            at = int(np.argmax(encoded != inputs))
            what = f"the input for {names[at] if names else f'feature {at}'}"
            difference = Mismatch(0, stage, what, int(inputs[at]), int(encoded[at]))
        elif result != results[row]:
            difference = Mismatch(0, "push", "the answer", int(results[row]), result)
        yield end, difference
    count = stream.push(samples[start:]).n_answers
    if count != counts[-1]:
        yield len(samples), Mismatch(0, stage, "the number of answers", int(counts[-1]), count)
