"""Pushes samples through the stream on a board, and compares it with the simulator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from protoc.data.dataset import Cuts
from protoc.device.remote import RemoteModel
from protoc.device.remote_stream import RemoteStream
from protoc.device.stream_runs import Run, runs_of
from protoc.program import Program, answers, simulator
from protoc.program.answers import NOT_READY
from protoc.program.means import Means
from protoc.windows import signals
from protoc.windows.smoothing import smooth

# Pushing a log's whole numbers again as integers soon finds nothing new.
MAX_INTEGER_SAMPLES = 10_000


class Difference(NamedTuple):
    """The fields of a `Mismatch`, less its row."""

    stage: str
    what: str
    simulator: int | None
    board: int | None


@dataclass
class Streamed:
    """`differences` are by row, counted from 0. `in_signals` is the first in made-up signals."""

    n_samples: int = 0
    differences: dict[int, Difference] = field(default_factory=dict)
    in_signals: Difference | None = None


def check_streams(
    model: RemoteModel,
    program: Program,
    cuts: Cuts | None,
    means: Means,
    on_progress: Callable[[float], None],
) -> Streamed:
    """Pushes made-up signals, and then each run of samples that the rows of `cuts` came from."""
    assert program.window
    runs, found = list(runs_of(program.window, cuts)), Streamed()
    total, done = sum(len(run.samples) for run in runs), 0

    def check(run: Run, share: float) -> dict[int, Difference]:
        """By the number of samples after which each was seen."""

        def exchange() -> dict[int, Difference]:
            differences: dict[int, Difference] = {}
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
        left = None if run.first is None else max(MAX_INTEGER_SAMPLES - found.n_samples, 0)
        some = run.samples[:left]
        whole = signals.as_integers(some)
        if run.first is None or (len(some) and np.array_equal(some, whole)):
            differences = check(replace(run, samples=whole), share=0) | differences
        if run.first is None or cuts is None:
            found.in_signals = found.in_signals or next(iter(differences.values()), None)
            continue
        found.n_samples += len(run.samples)
        last = np.searchsorted(cuts.firsts, run.first + len(run.samples)) - 1
        for end, difference in differences.items():
            row = min(np.searchsorted(cuts.spans[:, 1], run.first + end), last)
            found.differences.setdefault(int(row), difference)
    return found


def _compare(
    stream: RemoteStream, program: Program, run: Run, means: Means
) -> Iterator[tuple[int, Difference | None]]:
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
            difference = Difference(stage, "the number of answers", int(counts[row + 1]), count)
        elif (encoded != inputs).any():
            at = int(np.argmax(encoded != inputs))
            what = f"the input for {names[at] if names else f'feature {at}'}"
            difference = Difference(stage, what, int(inputs[at]), int(encoded[at]))
        elif result != results[row]:
            difference = Difference("push", "the answer", int(results[row]), result)
        yield end, difference
    count = stream.push(samples[start:]).n_answers
    if count != counts[-1]:
        yield len(samples), Difference(stage, "the number of answers", int(counts[-1]), count)
