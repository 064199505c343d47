"""program.npz: everything that `simulate` and `verify` need, with no pickled objects."""

import io
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protoc import records
from protoc.errors import InputError
from protoc.files import read_bytes
from protoc.model.model import Sample
from protoc.program import Program, ops
from protoc.program.validate import validate

FILE_NAME = "program.npz"
FORMAT = "protoc program"
VERSION = 1
CHECK_ROWS = 500
# Fewer held-out rows than this would check too little, so training rows join them.
ENOUGH_HELD_OUT = 100


@dataclass(frozen=True, eq=False)
class Stored:
    """`training_marks` are checksums of some training rows, to recognise their file by."""

    program: Program
    board: str
    name: str
    sample: Sample
    training_marks: np.ndarray

    @classmethod
    def of(cls, program: Program, board: str, name: str, sample: Sample) -> "Stored":
        held_out = np.flatnonzero(sample.held_out)
        rows = held_out if len(held_out) >= ENOUGH_HELD_OUT else np.arange(len(sample.x))
        rows = rows[:CHECK_ROWS]
        checks = Sample(sample.x[rows], sample.classes[rows], sample.held_out[rows])
        return cls(program, board, name, checks, _marks(sample.x[~sample.held_out]))

    def was_trained_on(self, x: np.ndarray) -> bool:
        """Whether these rows are mostly the training rows, as far as the marks can tell."""
        marks = _marks(x)
        shared = len(np.intersect1d(marks, self.training_marks))
        return shared > min(len(marks), len(self.training_marks)) / 2


_KINDS = (
    *(Stored, Sample, Program, ops.Encode, ops.Matrix, ops.Linear),
    *(ops.Search, ops.Tree, ops.Falloff, ops.Tally, ops.Blend),
)


def to_bytes(stored: Stored) -> bytes:
    description, arrays = records.flatten(stored)
    header = json.dumps({"format": FORMAT, "version": VERSION, "content": description})
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays
    )
    return buffer.getvalue()


def load(path: Path) -> Stored:
    content = io.BytesIO(read_bytes(path))
    try:
        with np.load(content, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("another format")
            if header["version"] != VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, and this protoc reads "
                    f"version {VERSION}. Upgrade protoc."
                )
            stored: Stored = records.rebuild(header["content"], arrays, _KINDS)
        validate(stored.program)
        if stored.sample.x.shape != (len(stored.sample.classes), stored.program.n_features):
            raise ValueError("invalid check rows")
    except InputError:
        raise
    except Exception as error:  # A foreign file can fail in any way at all.
        raise InputError(
            f"{path} is damaged, or protoc did not write it ({error}). Compile the model again."
        ) from None
    return stored


def _marks(x: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(x, "<f4")
    return np.unique(np.array([zlib.crc32(row.tobytes()) for row in rows], np.uint32))
