"""program.npz: everything that `simulate` and `verify` need, with no pickled objects."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protoc import records
from protoc.data.arrays import TEXT
from protoc.data.schema import RECORDS, LabelColumn, Schema
from protoc.emitter.text import check_name
from protoc.errors import InputError
from protoc.files import check_version, read_bytes
from protoc.model.model import Model
from protoc.model.sample import Sample
from protoc.model.validate import validate_sample
from protoc.program import Program, decision, ops
from protoc.program.validate import InvalidProgram, validate

FILE_NAME = "program.npz"
FORMAT = "protoc program"
VERSION = 1
CHECK_ROWS = 500
# Fewer held-out rows than this would check too little, so training rows join them.
ENOUGH_HELD_OUT = 100


@dataclass(frozen=True, eq=False)
class Stored:
    program: Program
    board: str
    name: str
    sample: Sample
    label_column: LabelColumn | None = None
    label_type: str = TEXT

    @classmethod
    def of(cls, model: Model, program: Program, board: str, name: str) -> "Stored":
        held_out = int(model.sample.held_out.sum())
        rows = min(held_out, CHECK_ROWS) if held_out >= ENOUGH_HELD_OUT else CHECK_ROWS
        return cls(
            program, board, name, model.sample.head(rows), model.label_column, model.label_type
        )

    @property
    def schema(self) -> Schema:
        program = self.program
        columns = program.n_features, program.feature_names, self.label_column
        return Schema(*columns, program.labels, self.sample.x, program.window)


_KINDS = (Stored, Sample, *RECORDS, Program, *ops.KINDS, *decision.KINDS)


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
            check_version(path, header["version"], VERSION)
            stored: Stored = records.rebuild(header["content"], arrays, _KINDS)
        validate(stored.program)
        validate_sample(stored.sample, stored.program.n_features, len(stored.program.labels))
        check_name(stored.name)
    except InputError:
        raise
    except Exception as error:  # A foreign file can fail in any way at all.
        reason = f" ({error})" if isinstance(error, InvalidProgram) else ""
        raise InputError(
            f"{path} is damaged{reason}, or protoc did not write it. Compile the model again."
        ) from None
    return stored
