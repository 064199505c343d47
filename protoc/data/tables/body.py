"""Turns rows of cells, from CSV or from a workbook, into readings and labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from protoc.data import bounds
from protoc.data.clock import HOST_TIME, Clock, parse_time
from protoc.data.dataset import Dataset
from protoc.data.numbers import Numbers, is_numeric
from protoc.data.options import Wanted
from protoc.data.tables.columns import Columns, choose_columns
from protoc.data.tables.header import (
    TOP_ROWS,
    Row,
    count_numbers,
    has_known_name,
    is_header,
    table_start,
    table_width,
    trimmed,
)
from protoc.data.tables.restarts import Restarts
from protoc.data.text import BLANKS, composed, folded, unguarded
from protoc.support.errors import InputError
from protoc.support.precision import narrowed

CHUNK_ROWS, CHUNK_CELLS = 1000, 200_000
_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean", "summe", "gesamt"}


class _TextColumn:
    """Gathers a column of few distinct texts as numbers, counted from 0 as they first appear.

    Texts that differ only in how their accents are stored are one, spelled as it first was.
    """

    def __init__(self, at: int, what: str, name: str, columns: Columns) -> None:
        self._at, self._what, self._name, self._column = at, what, name, columns.names[at]
        self._is_recorded = HOST_TIME in columns.names
        self._spellings: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._parts: list[np.ndarray] = []
        # Where the first empty cell is.
        self.gap: str | None = None

    def add(self, chunk: list[Row]) -> None:
        cells = [cells[self._at] for _, cells in chunk]
        numbers, row = {}, 0
        for cell in dict.fromkeys(cells):
            text = cell.strip(BLANKS)
            text = unguarded(text) if self._is_recorded else text
            text = self._spellings.setdefault(composed(text), text)
            if text not in self._numbers:
                row = cells.index(cell, row)
                self._check(text, chunk[row][0])
            numbers[cell] = self._numbers.setdefault(text, len(self._numbers))
        self._parts.append(np.array([numbers[cell] for cell in cells], np.int32))

    @property
    def is_empty(self) -> bool:
        return not any(self._numbers)

    def numbers(self) -> np.ndarray:
        return np.concatenate(self._parts)

    def texts(self) -> np.ndarray | None:
        numbers = self.numbers()
        bounds.check_labels(len(numbers), max(map(len, self._numbers)), self._name)
        return None if self.is_empty else np.array(list(self._numbers))[numbers]

    def _check(self, text: str, line: int) -> None:
        place = f'{self._name}, line {line}, column "{self._column}": the {self._what}'
        if not text:
            self.gap = f"{place} is empty."
        if "\n" in text or "\r" in text:
            raise InputError(f"{place} runs over several lines. Check its quotes.")
        if self._what == "label":
            bounds.check(len(text), bounds.MAX_LABEL_LENGTH, "characters", place)
            bounds.check(len(self._numbers) + 1, bounds.MAX_LABELS, "different labels", self._name)


@dataclass(frozen=True, eq=False)
class Body:
    """A table's rows. `texts` are its labels, groups and recordings, by those words."""

    x: np.ndarray
    texts: dict[str, _TextColumn]
    # In the column's own unit if `times_are_numbers`, else in seconds.
    times: np.ndarray | None
    times_are_numbers: bool
    # The line that each row starts on.
    lines: np.ndarray
    warnings: list[str]

    def spelled(self) -> dict[str, np.ndarray]:
        """The text in each row, for those of the `texts` that are not empty."""
        found = {what: column.texts() for what, column in self.texts.items()}
        return {what: texts for what, texts in found.items() if texts is not None}


def read_table(
    rows: Iterator[Row], name: str, wanted: Wanted, separator: str | None = None, lines: int = 0
) -> Dataset:
    """`separator` and `lines` are those of a text file."""
    cells, has_header, rows, warnings = find_table(rows, name, wanted)
    columns = choose_columns(cells, has_header, name, wanted)
    bounds.check_table(lines - 1, len(columns.features), name)
    numbers = Numbers(wanted.options.decimal, separator)
    body = read_body(rows, columns, numbers, name, wanted)
    texts, clock = body.texts, None
    if body.times is not None:
        clock = Clock.of(columns.names[columns.roles["time"]], body.times, body.times_are_numbers)
    return Dataset(
        body.x,
        texts["label"].texts() if "label" in texts else None,
        columns.feature_names,
        columns.label_column if "label" in texts else None,
        (*warnings, *body.warnings, *numbers.warnings(name), *columns.warnings),
        groups=texts["group"].numbers() if "group" in texts else None,
        recordings=texts["recording"].numbers() if "recording" in texts else None,
        clock=clock,
    )


def find_table(
    rows: Iterator[Row], name: str, wanted: Wanted
) -> tuple[list[list[str]], bool, Iterator[Row], list[str]]:
    """Its first cells, whether a header is among them, its rows of data, and warnings.

    More warnings may be added as the rows are read.
    """
    top = list(islice(rows, TOP_ROWS))
    if not top:
        raise InputError(f"{name} is empty. It needs a row for each example.")
    cells = [[cell.strip(BLANKS) for cell in row] for _, row in top]
    options, names = wanted.options, wanted.names
    start = table_start(cells, names) if options.skip_lines is None else 0
    titles, cells = list(map(trimmed, cells[:start])), cells[start:]
    first = cells[0]
    others = [row for row in cells[1:] if row != first] if count_numbers(first) == 0 else cells[1:]
    has_header = is_header(first, others, names) if options.header is None else options.header
    width = table_width(cells)
    line, warnings = top[start][0], []
    if start:
        warnings.append(
            f"What lies above line {line} of {name} is taken for a title, and left out. "
            "If the table starts elsewhere, give --skip-lines."
        )
    is_guess = options.header is None and any(map(is_numeric, first))
    if has_header and is_guess and not has_known_name(first, names):
        warnings.append(
            f"Line {line} of {name} is taken for the header, though it has numbers. If it is a row "
            "of data, give --no-header."
        )
    body: Iterator[Row] = chain(top[start + has_header :], rows)
    if has_header or titles:
        restarts = Restarts(first[:width] if has_header else None, titles, width)
        cells[has_header:] = [
            [cell.strip(BLANKS) for cell in row]
            for _, row in restarts.removed(iter(top[start + has_header :]), name, [])
        ]
        body = restarts.removed(body, name, warnings)
    return [row[:width] for row in cells], has_header, body, warnings


def read_body(
    rows: Iterator[Row], columns: Columns, numbers: Numbers, name: str, wanted: Wanted
) -> Body:
    schema, places = wanted.schema, {"label": columns.label, **columns.roles}
    time = places.pop("time", None)
    time = time if wanted.is_log or wanted.roles.time else None
    texts = {
        what: _TextColumn(at, what, name, columns) for what, at in places.items() if at is not None
    }
    readings, times, lines, warnings = [], [], [], []
    for chunk in _chunks(rows, len(columns.names), name, schema.labels if schema else ()):
        readings.append(_readings(chunk, columns, numbers, name))
        lines.append(np.array([line for line, _ in chunk], np.int32))
        for column in texts.values():
            column.add(chunk)
        if time is not None:
            times.append(_times(chunk, time, columns, numbers, name))
    if not readings:
        raise InputError(f"{name} has a header and no rows. It needs a row for each example.")
    for what, column in texts.items():
        is_needed = not schema or (wanted.to_learn and what == "label" and not column.is_empty)
        if column.gap and is_needed:
            raise InputError(f"{column.gap} Fill it in, or delete the row.")
        if column.gap and not column.is_empty:
            warnings.append(column.gap)
    are_numbers = time is not None and is_numeric(chunk[-1][1][time])
    x, all_times = np.concatenate(readings), np.concatenate(times) if times else None
    return Body(x, texts, all_times, are_numbers, np.concatenate(lines), warnings)


def _chunks(
    rows: Iterator[Row], width: int, name: str, labels: tuple[str, ...]
) -> Iterator[list[Row]]:
    """Rows of the right width, a few at a time, and never one of totals."""
    size = min(CHUNK_ROWS, CHUNK_CELLS // width)
    before: list[Row] = []
    chunk = list(islice(rows, size))
    while chunk:
        if not (following := list(islice(rows, size))):
            _check_for_totals(before[-TOP_ROWS:] + chunk, name, labels)
        _check_widths(chunk, width, name)
        yield chunk
        before, chunk = chunk, following


def _check_widths(chunk: list[Row], width: int, name: str) -> None:
    for line, cells in chunk:
        if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip(BLANKS)):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cell{'s' * (len(cells) > 1)}, where the first "
                f"row has {width}. Fix or delete the row, or check --separator and --skip-lines."
            )


def _readings(chunk: list[Row], columns: Columns, numbers: Numbers, name: str) -> np.ndarray:
    features = columns.features
    pick = itemgetter(*features)
    picked = [pick(cells) for _, cells in chunk]
    flat = list(chain.from_iterable(picked)) if len(features) > 1 else picked
    if (values := numbers.read(flat, len(features), np.float64)) is not None:
        rows = narrowed(values.reshape(len(chunk), -1))
        if np.isfinite(rows).all():
            return rows
    line, row, at = next(
        (line, row, at) for line, row in chunk for at in features if not numbers.plain(row[at])
    )
    cell, column = row[at].strip(BLANKS), columns.names[at]
    fault = f'"{cell[:60]}" is not a number' if cell else "the cell is empty"
    if len(chunk) > 1 and not any(is_numeric(cells[at]) for _, cells in chunk):
        cure = f'Give --label "{column}" if it holds the labels, or --ignore "{column}".'
        cure += " Write a switch as 1 and 0." * (folded(cell) in ("true", "false"))
    elif len(features) > 1 and not any(is_numeric(row[at]) for at in features):
        cure = "If the row holds units or a second header, delete it, or give --skip-lines."
    elif not columns.has_header and line == chunk[0][0] <= TOP_ROWS:
        cure = "Fix the cell or, if this row names the columns, give --header."
    else:
        cure = "Fix the cell, or delete the row."
    message = numbers.fault(cell) or f"{fault}. {cure}"
    raise InputError(f'{name}, line {line}, column "{column}": {message}')


def _times(chunk: list[Row], at: int, columns: Columns, numbers: Numbers, name: str) -> np.ndarray:
    texts = [cells[at].strip(BLANKS) for _, cells in chunk]
    if is_numeric(texts[0]):
        if (values := numbers.read(texts, 1, np.float64)) is not None:
            return values
        bad = next(row for row, text in enumerate(texts) if not numbers.plain(text))
    elif None in (times := list(map(parse_time, texts))):
        bad = times.index(None)
    else:
        return np.array(times)
    fault = numbers.fault(texts[bad]) or (
        f'"{texts[bad]}" is not a time. Write a number, or a date such as '
        "2025-01-31 12:00:00.25, or --ignore the column."
    )
    raise InputError(f'{name}, line {chunk[bad][0]}, column "{columns.names[at]}": {fault}')


def _check_for_totals(last: list[Row], name: str, labels: tuple[str, ...]) -> None:
    """In a column of ids, times or labels, nothing else would give such a row away."""
    line, cells = last[-1]
    texts = (pair for pair in enumerate(cells) if pair[1].strip(BLANKS) and not is_numeric(pair[1]))
    at, word = next(texts, (0, ""))
    is_alone = len(last) > 2 and all(row[at : at + 1] != [word] for _, row in last[:-1])
    if is_alone and word not in labels and folded(word).rstrip(":") in _TOTALS:
        raise InputError(f'{name}, line {line}: "{word}" marks a row of totals. Delete the row.')
