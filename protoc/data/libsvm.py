"""libsvm's sparse text: `label index:value ...`, with absent features zero."""

import re

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.schema import Schema
from protoc.data.text import is_number
from protoc.errors import InputError

MAX_INDEX = 100_000


def is_libsvm(text: str) -> bool:
    return bool(re.search(r"^([^\s:]+ +)?\d+:\S+( +\d+:\S+)*\s*(#.*)?$", text[:200_000], re.M))


def read_libsvm(text: str, name: str, schema: Schema | None) -> Dataset:
    labels: list[str] = []
    rows, columns, values = [], [], []
    for line, content in enumerate(text.splitlines(), 1):
        fields = content.partition("#")[0].split()
        if not fields:
            continue
        labels.append("" if ":" in fields[0] else fields.pop(0))
        for field in fields:
            index, _, value = field.partition(":")
            if not (index.isdecimal() and int(index) <= MAX_INDEX and is_number(value)):
                raise InputError(
                    f'{name}, line {line}: "{field}" is not an index:number pair with an index '
                    f"up to {MAX_INDEX:,}. Fix the line."
                )
            rows.append(len(labels) - 1)
            columns.append(int(index))
            values.append(float(value))
    if schema is None and not all(labels):
        raise InputError(f"{name} has rows with no label. Start each line with its label.")

    # Indices start at 1 in libsvm and at 0 in some other tools. Features are named by their index,
    # so that a second file is read like the first even if it never mentions the lowest.
    first = min(min(columns, default=1), 1)
    count = max(columns, default=1) + 1 - first
    if schema:
        trained_from = (schema.feature_names or ("",))[0]
        first = int(trained_from) if trained_from in ("0", "1") else first
        count = schema.n_features
        if outside := [column for column in columns if not first <= column < first + count]:
            raise InputError(
                f"{name} uses feature {outside[0]}, and the model has features {first} to "
                f"{first + count - 1}. Check that the file is for this model."
            )
    x = np.zeros((len(labels), count), np.float32)
    x[rows, np.array(columns, np.int64) - first] = values
    names = tuple(str(first + column) for column in range(count))
    return Dataset(x, np.array(labels) if any(labels) else None, names)
