"""CSV and TSV."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import TextIO

import numpy as np

from protoc.data.clock import Clock, parse_time
from protoc.data.columns import Columns, choose_columns
from protoc.data.dataset import Dataset
from protoc.data.schema import Roles, Schema
from protoc.data.text import is_number
from protoc.errors import InputError

CHUNK_ROWS = 1000
TOP_ROWS = 100
_BLANKS = " \t\N{NO-BREAK SPACE}"
Row = tuple[int, list[str]]  # with its line number


class _TextColumn:
    """Gathers a column of few distinct texts as numbers, counted from 0 as they first appear."""

    def __init__(self, at: int, what: str, name: str, is_needed: bool) -> None:
        self._at, self._what, self._name, self._is_needed = at, what, name, is_needed
        self._numbers: dict[str, int] = {}
        self._parts: list[np.ndarray] = []

    def add(self, chunk: list[Row]) -> None:
        texts = [cells[self._at].strip(_BLANKS) for _, cells in chunk]
        for text in dict.fromkeys(texts):
            if text not in self._numbers:
                self._check(text, chunk[texts.index(text)][0])
                self._numbers[text] = len(self._numbers)
        self._parts.append(np.array([self._numbers[text] for text in texts], np.int32))

    def numbers(self) -> np.ndarray:
        return np.concatenate(self._parts)

    def texts(self) -> np.ndarray | None:
        return np.array(list(self._numbers))[self.numbers()] if any(self._numbers) else None

    def _check(self, text: str, line: int) -> None:
        place = f"{self._name}, line {line}: the {self._what}"
        if self._is_needed and not text:
            raise InputError(f"{place} is empty. Fill it in.")
        if "\n" in text or "\r" in text:
            raise InputError(f"{place} runs over several lines. Check its quotes.")


def read_delimited(
    text: TextIO, name: str, label: str | None, roles: Roles, schema: Schema | None
) -> Dataset:
    rows = _rows(text, name)
    top = list(islice(rows, TOP_ROWS))
    if not top:
        raise InputError(f"{name} is empty. It needs a row for each example.")
    stripped = [[cell.strip(_BLANKS) for cell in cells] for _, cells in top]
    columns = choose_columns(stripped, name, label, roles, schema)
    rows = chain(top[columns.has_header :], rows)

    places = {"label": columns.label, **columns.roles}
    time = places.pop("time", None)
    texts = {
        what: _TextColumn(at, what, name, is_needed=not schema)
        for what, at in places.items()
        if at is not None
    }
    readings, times = [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        _check_widths(chunk, len(columns.names), name)
        for column in texts.values():
            column.add(chunk)
        readings.append(_readings(chunk, columns, name))
        if time is not None:
            times.append(_times(chunk, time, columns, name))
    if not readings:
        raise InputError(f"{name} has a header and no rows. It needs a row for each example.")

    clock = None
    if time is not None:
        is_numeric = is_number(stripped[-1][time])
        clock = Clock.of(columns.names[time], np.concatenate(times), is_numeric)
    return Dataset(
        np.concatenate(readings),
        texts["label"].texts() if "label" in texts else None,
        columns.feature_names,
        columns.label_column,
        columns.warnings,
        groups=texts["group"].numbers() if "group" in texts else None,
        recordings=texts["recording"].numbers() if "recording" in texts else None,
        clock=clock,
    )


def _rows(text: TextIO, name: str) -> Iterator[Row]:
    delimiter = max(",\t;", key=next((line for line in text if line.strip()), "").count)
    text.seek(0)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip(_BLANKS):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check its quotes.") from None


def _check_widths(chunk: list[Row], width: int, name: str) -> None:
    for line, cells in chunk:
        if len(cells) != width:
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells, where the first row has {width}. "
                "Fix the row."
            )


def _readings(chunk: list[Row], columns: Columns, name: str) -> np.ndarray:
    features = columns.features
    pick = itemgetter(*features)
    picked = [pick(cells) for _, cells in chunk]
    cells = list(chain.from_iterable(picked)) if len(features) > 1 else picked
    try:
        with np.errstate(over="ignore"):
            values = np.array(list(map(float, cells)), np.float32)
        if np.isfinite(values).all() and "_" not in "".join(cells):
            return values.reshape(len(chunk), -1)
    except ValueError:
        pass
    line, at, cell = next(
        (line, at, row[at].strip(_BLANKS))
        for line, row in chunk
        for at in features
        if not is_number(row[at])
    )
    fault = f'"{cell}" is not a number' if cell else "the cell is empty"
    raise InputError(
        f'{name}, line {line}, column "{columns.names[at]}": {fault}. '
        "Fix the cell or, if this column holds no readings, give it to --label or --group."
    )


def _times(chunk: list[Row], at: int, columns: Columns, name: str) -> np.ndarray:
    times = [parse_time(cells[at]) for _, cells in chunk]
    if None in times:
        line, cells = chunk[times.index(None)]
        raise InputError(
            f'{name}, line {line}, column "{columns.names[at]}": "{cells[at]}" is not a time. '
            "Write a number, or a date such as 2025-01-31 12:00:00.25."
        )
    return np.array(times)
