"""Reads what is to be taught, and keeps each example's raw samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from protoc.data import Dataset, Schema, for_model, read_for_model
from protoc.data.arrays import as_rows
from protoc.data.memory import Data, is_in_memory
from protoc.data.read import takes_to_learn
from protoc.program import Program
from protoc.support.errors import InputError
from protoc.teaching.lessons import row_shape


def read_examples(
    program: Program, schema: Schema, data: Data, y: Any, label: str | None, reading: dict[str, Any]
) -> tuple[dict[str, list[np.ndarray]], Sequence[str]]:
    """For each label its examples, as tables of samples by columns; and the data's warnings."""
    length, columns = row_shape(program)
    if not is_in_memory(data) or (y is None and hasattr(data, "columns")):
        given = read_for_model(data, schema, label, to_learn=True, **reading)
    elif length is None:
        given = takes_to_learn(data, y, schema)
    else:
        x = as_rows(data, schema.of_file.feature_names, "x")
        given = Dataset.from_arrays(x, None if y is None else np.asarray(y))
        Schema(length * columns).check(given.x, "x")
        given = for_model(given, schema, "the rows", to_learn=True)
    if given.y is None:
        raise InputError("The rows have no labels to learn. Name their column with --label.")
    raw = given.cuts.pieces if given.cuts else given.x.reshape(len(given), -1, columns)
    rows = {name: [raw[at] for at in np.flatnonzero(given.y == name)] for name in given.labels()}
    return rows, given.warnings
