"""Pushes samples through the stream on a board, to check it and to time it."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from protoc.data.dataset import Cuts
from protoc.device.frames import Command
from protoc.device.link import Link, Restarted
from protoc.device.remote import RemoteModel
from protoc.program import Program, answers, simulator
from protoc.program.means import Means
from protoc.program.ops import BYTE_TOP
from protoc.windows import Window, features, signals
from protoc.windows.smoothing import MAX_SMOOTHING, smooth

NOT_READY = -2
VALUES_PER_REQUEST = 15
# Runs take these in turn, so that smoothing is checked too.
SMOOTHINGS = (1, 3, 4, MAX_SMOOTHING)
# Pushing whole numbers again as integers soon finds nothing new.
MAX_INTEGER_SAMPLES = 10_000
_REPLY = struct.Struct("<Hh")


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


class RemoteStream:
    """A stream on the board, from its reset on."""

    def __init__(self, link: Link, program: Program, smoothing: int = 1) -> None:
        self._link, self._n_values = link, 0
        self._input_type = np.dtype("u1" if program.encode.top == BYTE_TOP else "<u2")
        link.request(Command.RESET_STREAM, bytes([smoothing]))

    def push(self, samples: np.ndarray) -> tuple[int, int, np.ndarray]:
        """The answers so far, modulo 2^16; the last push's result; and its input, if it has one.

        Integers go through `model_push_int`.
        """
        is_whole = samples.dtype.kind == "i"
        command = Command.PUSH_INTEGERS if is_whole else Command.PUSH_FLOATS
        values = samples.astype("<i4" if is_whole else "<f4").ravel()
        for at in range(0, max(len(values), 1), VALUES_PER_REQUEST):
            part = values[at : at + VALUES_PER_REQUEST]
            before = (self._n_values % 2**16).to_bytes(2, "little")
            reply = self._link.request(command, before + part.tobytes())
            self._n_values += len(part)
        try:
            count, result = _REPLY.unpack_from(reply)
            return count, result, np.frombuffer(reply[_REPLY.size :], self._input_type)
        except (ValueError, struct.error):
            raise Restarted from None


def check_streams(
    model: RemoteModel,
    program: Program,
    cuts: Cuts | None,
    means: Means,
    on_progress: Callable[[float], None],
) -> Streamed:
    """Pushes made-up signals, and then each run of samples that the rows of `cuts` came from."""
    window, found = program.window, Streamed()
    assert window
    runs = list(_runs(cuts, window)) if cuts else []
    extremes = signals.extremes(window)
    total = 2 * len(extremes) + sum(len(samples) for _, samples in runs)
    done = 0

    def check(samples: np.ndarray, smoothing: int, share: float = 1) -> dict[int, Difference]:
        nonlocal done

        def exchange() -> dict[int, Difference]:
            stream = RemoteStream(model.link, program, smoothing)
            differences: dict[int, Difference] = {}
            for row, end, difference in _compare(stream, program, samples, means, smoothing):
                if difference:
                    differences.setdefault(row, difference)
                on_progress((done + share * end) / total)
            return differences

        differences = model.confirm("A window", lambda: model.persist(exchange), bool)
        done += int(share * len(samples))
        return differences

    for samples in (extremes, signals.as_integers(extremes)):
        found.in_signals = found.in_signals or next(iter(check(samples, 3).values()), None)
    for number, (first_row, samples) in enumerate(runs):
        differences = check(samples, SMOOTHINGS[number % len(SMOOTHINGS)])
        some = samples[: max(MAX_INTEGER_SAMPLES - found.n_samples, 0)]
        if len(some) >= window.length and np.array_equal(some, signals.as_integers(some)):
            differences = check(signals.as_integers(some), 1, share=0) | differences
        found.differences |= {first_row + row: one for row, one in differences.items()}
        found.n_samples += len(samples)
    return found


def time_pushes(
    model: RemoteModel, program: Program, read_cycles: Callable[[], tuple[int, int]]
) -> tuple[float, int]:
    """The cycles of a push of floats, on average and at a window's end, less the prediction.

    `read_cycles` gives those spent in `model_push` and in `model_predict` since it was last called.
    """
    window = program.window
    assert window
    count = window.length + window.hop
    wave = signals.square_wave(window, count, 2).clip(*window.ranges).astype(np.float32)
    means, endings = [], []
    for samples in (signals.noise(window, count), wave):
        stream = RemoteStream(model.link, program)
        stream.push(samples[: window.length])
        read_cycles()
        stream.push(samples[window.length : -1])
        between, _ = read_cycles()
        stream.push(samples[-1:])
        model.link.request(Command.CLASSIFY, b"\0")
        ending, predicting = read_cycles()
        endings.append(ending - predicting)
        means.append((between + endings[-1]) / window.hop)
    RemoteStream(model.link, program).push(signals.as_integers(wave[: window.length]))
    return means[0], max(endings)


def _runs(cuts: Cuts, window: Window) -> Iterator[tuple[int, np.ndarray]]:
    """Each run's first row and its samples, up to those of a window that is not among the rows."""
    for (start, end), rows in zip(cuts.runs, cuts.rows_by_run, strict=True):
        if len(rows):
            following = cuts.firsts[rows[-1]] + window.hop + window.length
            yield int(rows[0]), cuts.samples[start : min(end, following - 1)]


def _compare(
    stream: RemoteStream, program: Program, samples: np.ndarray, means: Means, smoothing: int
) -> Iterator[tuple[int, int, Difference | None]]:
    """For each window, and for the samples after the last: its number, its end, and any fault."""
    window = program.window
    assert window
    firsts = features.starts(window, len(samples))
    readings = features.readings(window, samples, firsts)
    inputs = simulator.encode(program.encode, readings)
    results = smooth(answers.predict(program, readings, means), smoothing)
    names = window.reading_names
    start = 0
    for row, end in enumerate((firsts + window.length).tolist()):
        count, result, encoded = stream.push(samples[start:end])
        start, difference = end, None
        if count != (row + 1) % 2**16 or len(encoded) != len(inputs[row]):
            difference = Difference("window", "the number of answers", (row + 1) % 2**16, count)
        elif (encoded != inputs[row]).any():
            at = int(np.argmax(encoded != inputs[row]))
            what = f"the input for {names[at] if names else f'feature {at}'}"
            difference = Difference("window", what, int(inputs[row, at]), int(encoded[at]))
        elif result != results[row]:
            difference = Difference("push", "the answer", int(results[row]), result)
        yield row, end, difference
    count, _, _ = stream.push(samples[start:])
    if count != (expected := len(firsts) % 2**16):
        yield len(firsts) - 1, start, Difference("window", "the number of answers", expected, count)
