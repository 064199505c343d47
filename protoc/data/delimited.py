"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.schema import Schema
from protoc.data.text import is_number
from protoc.errors import InputError

CHUNK_ROWS = 1000
HEADER_EVIDENCE_ROWS = 100
Row = tuple[int, list[str]]  # with its line number


def read_delimited(text: str, name: str, label: str | None, schema: Schema | None) -> Dataset:
    rows = _rows(text, name)
    top = list(islice(rows, HEADER_EVIDENCE_ROWS))
    if not top:
        raise InputError(f"{name} is empty. It needs a row for each example.")
    has_header = _is_header([cells for _, cells in top], label)
    columns = top[0][1] if has_header else [str(i + 1) for i in range(len(top[0][1]))]
    rows = chain(top[has_header:], rows)
    features, label_column = _choose_columns(columns, has_header, name, label, schema)

    readings, labels = [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        for line, cells in chunk:
            if len(cells) != len(columns):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells, where the first row has "
                    f"{len(columns)}. Fix the row."
                )
            if label_column is not None and not cells[label_column] and schema is None:
                raise InputError(f"{name}, line {line}: the label is empty. Fill it in.")
        readings.append(_readings(chunk, features, columns, name))
        if label_column is not None:
            labels += [cells[label_column] for _, cells in chunk]
    if not readings:
        raise InputError(f"{name} has a header and no rows. It needs a row for each example.")
    names = tuple(columns[i] for i in features) if has_header else None
    return Dataset(np.concatenate(readings), np.array(labels) if any(labels) else None, names)


def _rows(text: str, name: str) -> Iterator[Row]:
    first_line = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",\t;", key=first_line.count))
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}. Check the quotes.") from None


def _is_header(rows: list[list[str]], label: str | None) -> bool:
    """A row of data has at most one cell of text, which is its label."""
    first, *others = rows
    words = {at: cell.casefold() for at, cell in enumerate(first) if cell and not is_number(cell)}
    if len(words) != 1:
        return bool(words)
    [(at, word)] = words.items()
    below = [cells[at] for cells in others if at < len(cells)]
    heads_numbers = bool(below) and all(map(is_number, below))
    return heads_numbers or word in ("label", (label or "").casefold())


def _choose_columns(
    columns: list[str], has_header: bool, name: str, label: str | None, schema: Schema | None
) -> tuple[list[int], int | None]:
    """The feature columns in the model's order, and the label column if there is one."""
    label_column = _find(columns, label or "label")
    if label and label_column is None:
        if not (label.isdecimal() and 1 <= int(label) <= len(columns)):
            raise InputError(
                f'{name} has no column "{label}". Give --label one of: {_some(columns)}.'
            )
        label_column = int(label) - 1

    wanted = schema.feature_names if schema and has_header else None
    if wanted and len(set(wanted)) == len(wanted):
        found = [_find(columns, feature) for feature in wanted]
        if missing := [feature for feature, at in zip(wanted, found, strict=True) if at is None]:
            raise InputError(
                f"{name} lacks columns that the model was trained on: {_some(missing)}. "
                "Add them, or correct the header."
            )
        features = [at for at in found if at is not None]
        others = sorted(set(range(len(columns))) - set(features))
        return features, others[-1] if label_column is None and others else label_column

    if label_column is None and not (schema and len(columns) == schema.n_features):
        label_column = len(columns) - 1
    features = [at for at in range(len(columns)) if at != label_column]
    if not features:
        raise InputError(
            f"{name} has only one column. It needs features and a label, separated by commas."
        )
    return features, label_column


def _find(columns: list[str], wanted: str) -> int | None:
    if wanted in columns:
        return columns.index(wanted)
    matches = (at for at, column in enumerate(columns) if column.casefold() == wanted.casefold())
    return next(matches, None)


def _readings(chunk: list[Row], features: list[int], columns: list[str], name: str) -> np.ndarray:
    cells = [row[at] for _, row in chunk for at in features]
    try:
        with np.errstate(over="ignore"):
            values = np.array(cells, np.float32)
        if np.isfinite(values).all() and "_" not in "".join(cells):
            return values.reshape(len(chunk), -1)
    except ValueError:
        pass
    line, at, cell = next(
        (line, at, row[at]) for line, row in chunk for at in features if not is_number(row[at])
    )
    fault = f'"{cell}" is not a number' if cell else "the cell is empty"
    raise InputError(
        f'{name}, line {line}, column "{columns[at]}": {fault}. '
        "Fix the cell, or pass --label if this column holds the labels."
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
