"""Data that a Python caller already holds, in place of a file."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from protoc.data.arrays import as_rows, joined
from protoc.data.dataset import Dataset
from protoc.data.schema import NO_ROLES, Schema
from protoc.data.text import places_of
from protoc.support.errors import InputError
from protoc.support.words import some

# A path or a list of paths; or else an array, a DataFrame or a list of takes.
Data = Any
NAME = "the data"


def is_in_memory(data: Data) -> bool:
    """Whether it is neither a path nor a list of paths."""
    paths = data if isinstance(data, list | tuple) else [data]
    return not all(isinstance(path, str | PathLike) for path in paths)


def short_name(data: Data) -> str:
    """What to call it on a page that may be passed on, which should not show whole paths."""
    paths = data if isinstance(data, list | tuple) else [data]
    return NAME if is_in_memory(data) else some([Path(path).name or str(path) for path in paths], 3)


def from_memory(data: Data, schema: Schema, label: str | None) -> Dataset:
    """What reading a file of it would give. Only a DataFrame can hold labels."""
    columns = schema.of_file
    if not hasattr(data, "columns"):
        if label is not None:
            raise InputError(f'An array has no column "{label}". Give a DataFrame, or no label.')
        if schema.holds_takes(data):
            return log_of(schema.takes(data, NAME))
        return Dataset.from_arrays(columns.check(as_rows(data, None, NAME), NAME), None, NAME)

    saved, names = schema.label_column, list(data.columns)
    roles = saved.roles if saved else NO_ROLES
    wanted = label or (saved and saved.name) or "label", roles.group, roles.recording or "recording"
    places = [places_of([str(one)], list(map(str, names)))[0] if one else None for one in wanted]
    y, groups, recordings = (None if at is None else np.asarray(data[names[at]]) for at in places)
    if label is not None and y is None:
        raise InputError(f'The DataFrame has no column "{label}". Name its label column.')
    if not columns.feature_names:
        data = data[[name for at, name in enumerate(names) if at not in places]]
    x = columns.check(as_rows(data, columns.feature_names, NAME), NAME)
    table = Dataset.from_arrays(x, y, NAME)
    return replace(table, groups=numbered(groups), recordings=numbered(recordings))


def log_of(takes: Sequence[np.ndarray], y: Any = None) -> Dataset:
    """The takes one after another, each as a recording. `y` has a label for each take."""
    (samples, spans), numbers = joined(takes), np.arange(len(takes))
    labels = Dataset.from_arrays(numbers, None if y is None else np.asarray(y), "the list").y
    numbers = numbers.repeat(np.diff(spans).ravel())
    log = Dataset.from_arrays(samples, None, "the takes, joined,")
    return replace(log, y=None if labels is None else labels[numbers], recordings=numbers)


def numbered(column: np.ndarray | None) -> np.ndarray | None:
    """A number from 0 up for each distinct value."""
    return None if column is None else np.unique(column, return_inverse=True)[1]
