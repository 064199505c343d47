"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from protoc.data.columns import Columns, choose_columns
from protoc.data.dataset import Dataset
from protoc.data.schema import Schema
from protoc.data.text import is_number
from protoc.errors import InputError

CHUNK_ROWS = 1000
TOP_ROWS = 100
Row = tuple[int, list[str]]  # with its line number


def read_delimited(text: str, name: str, label: str | None, schema: Schema | None) -> Dataset:
    rows = _rows(text, name)
    top = list(islice(rows, TOP_ROWS))
    if not top:
        raise InputError(f"{name} is empty. It needs a row for each example.")
    columns = choose_columns([cells for _, cells in top], name, label, schema)
    rows = chain(top[columns.has_header :], rows)

    readings, labels = [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        for line, cells in chunk:
            if len(cells) != len(columns.names):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells, where the first row has "
                    f"{len(columns.names)}. Fix the row."
                )
            if columns.label is not None:
                _check_label(cells[columns.label], f"{name}, line {line}", is_needed=not schema)
                labels.append(cells[columns.label])
        readings.append(_readings(chunk, columns, name))
    if not readings:
        raise InputError(f"{name} has a header and no rows. It needs a row for each example.")
    return Dataset(
        np.concatenate(readings),
        np.array(labels) if any(labels) else None,
        columns.feature_names,
        columns.label_column,
        columns.warnings,
    )


def _rows(text: str, name: str) -> Iterator[Row]:
    delimiter = max(",\t;", key=text.lstrip().partition("\n")[0].count)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip(" \t\N{NO-BREAK SPACE}") for cell in cells]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check its quotes.") from None


def _check_label(label: str, place: str, is_needed: bool) -> None:
    if is_needed and not label:
        raise InputError(f"{place}: the label is empty. Fill it in.")
    if "\n" in label or "\r" in label:
        raise InputError(f"{place}: the label runs over several lines. Check its quotes.")


def _readings(chunk: list[Row], columns: Columns, name: str) -> np.ndarray:
    features = columns.features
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
        f'{name}, line {line}, column "{columns.names[at]}": {fault}. '
        "Fix the cell, or pass --label if this column holds the labels."
    )
