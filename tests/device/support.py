"""A small program to put on boards, and ways to watch processes."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from protoc.boards import load_board
from protoc.program import Program
from protoc.program.ops import Encode, Falloff, Linear, Matrix, Search, Tally

PROBES = Path(__file__).parent / "probes"
UNO = load_board("uno")


def make_program(n_features=20, n_prototypes=12, n_classes=3, width=4, seed=0):
    random = np.random.default_rng(seed)
    weights = random.integers(-127, 128, (width, n_features))
    spread = 2**8 * int(np.sqrt(n_features))  # brings typical sums to the middle of 0..127
    layer = Linear(
        Matrix(weights, bits=8),
        bias=64 * spread - 128 * weights.sum(axis=1),
        multipliers=np.full(width, 2**20 // spread),
        shift=4,
        low=0,
        high=127,
    )
    class_ends = np.arange(1, n_classes + 1) * n_prototypes // n_classes
    zeros = np.zeros(n_features, np.int64)
    return Program(
        encode=Encode(zeros, zeros, zeros.astype(bool)),
        layers=(layer,),
        search=Search(random.integers(16, 112, (n_prototypes, width)), bits=8),
        vote=Tally(Falloff(np.arange(255, 0, -16), shift=9), class_ends, neighbors=3),
        labels=tuple(f"class {index}" for index in range(n_classes)),
    )


def make_rows(program, n_rows=8):
    """Rows of whole numbers, but for the last."""
    rows = np.random.default_rng(1).integers(0, 256, (n_rows, program.n_features)).astype("f4")
    rows[-1, :4] = 0.5, np.nan, np.inf, -np.inf
    return rows


@contextmanager
def silent_port():
    """A serial port with nothing at its other end."""
    far, near = os.openpty()
    try:
        yield os.ttyname(near)
    finally:
        os.close(far)
        os.close(near)


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def has_ended(pid):
    return process_state(pid) in (None, "Z")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
