"""Reads rows that were split into cells, and explains the first fault in them.

These are the rows of formats that pandas does not parse, the first rows of a text, and
any block of lines that pandas could not take.
"""

from itertools import chain
from operator import itemgetter

import numpy as np

from protoc.data.clock import parse_time
from protoc.data.numbers import Numbers, is_numeric
from protoc.data.tables.columns import Columns
from protoc.data.tables.rows import TOP_ROWS, Row
from protoc.data.text import BLANKS, folded
from protoc.support.errors import InputError
from protoc.support.precision import narrowed

_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean", "summe", "gesamt"}


def check_widths(chunk: list[Row], width: int, name: str) -> None:
    for line, cells in chunk:
        if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip(BLANKS)):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cell{'s' * (len(cells) > 1)}, where the first "
                f"row has {width}. Fix or delete the row, or check --separator and --skip-lines."
            )


def readings_in(chunk: list[Row], columns: Columns, numbers: Numbers, name: str) -> np.ndarray:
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


def times_in(
    chunk: list[Row], at: int, columns: Columns, numbers: Numbers, name: str
) -> np.ndarray:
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


def check_for_totals(last: list[Row], name: str, labels: tuple[str, ...]) -> None:
    """Refuses a last row of totals. If its word is in a column of text, nothing else would."""
    line, cells = last[-1]
    texts = (pair for pair in enumerate(cells) if pair[1].strip(BLANKS) and not is_numeric(pair[1]))
    at, word = next(texts, (0, ""))
    is_alone = len(last) > 2 and all(row[at : at + 1] != [word] for _, row in last[:-1])
    if is_alone and word not in labels and means_total(word):
        raise InputError(f'{name}, line {line}: "{word}" marks a row of totals. Delete the row.')


def means_total(word: str) -> bool:
    return folded(word).rstrip(":") in _TOTALS
