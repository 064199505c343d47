"""Separates a table's body from its title and header, which a board may print again at a reset."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from protoc.data.numbers import is_numeric
from protoc.data.options import Wanted
from protoc.data.tables.header import (
    count_numbers,
    has_known_name,
    is_header,
    table_start,
    table_width,
    trimmed,
)
from protoc.data.tables.rows import TOP_ROWS, Row, Table
from protoc.data.text import BLANKS
from protoc.support.errors import InputError


def find_table(
    table: Table, wanted: Wanted, warnings: list[str]
) -> tuple[list[list[str]], bool, Table]:
    """The cells of its first rows, whether a header is among them, and its body.

    More `warnings` may be added later, while the body is read.
    """
    name, top = table.name, list(islice(table.rows, TOP_ROWS))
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
    line = top[start][0]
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
    header, below = first[:width] if has_header else [], top[start + has_header :]
    body = replace(table, rows=chain(below, table.rows))
    if has_header or titles:
        rows = _without_restarts(iter(below), header, titles, width, name, [])
        cells[has_header:] = [[cell.strip(BLANKS) for cell in row] for _, row in rows]
        body = body_below(body, header, titles, width, warnings)
    return [row[:width] for row in cells], has_header, body


def body_below(
    table: Table, header: list[str], titles: list[list[str]], width: int, warnings: list[str]
) -> Table:
    """The rest of the table, without any repeats of the header and the titles."""
    rows = _without_restarts(table.rows, header, titles, width, table.name, warnings)
    return replace(table, rows=rows, above=[header, *titles])


def _without_restarts(
    rows: Iterator[Row],
    header: list[str],
    titles: list[list[str]],
    width: int,
    name: str,
    warnings: list[str],
) -> Iterator[Row]:
    """Broken rows just before a restart are left out too, with a warning.

    What is left out separates takes, as a blank line does.
    """
    if count_numbers(header) >= width:  # A header of numbers alone could be a row of data too.
        header = []
    last, broken, lost = header[-1] if header else "\0", list[Row](), list[int]()
    for row in rows:
        cells = row[1]
        is_plain = len(cells) == width and last not in cells[-1]
        if is_plain and not titles and not broken:
            yield row
            continue
        cells = trimmed(cells)
        if cells in titles or (header and _ends_with(cells, header)):
            is_glued = cells != header and cells not in titles
            lost += [line for line, _ in broken] + [row[0]] * is_glued
            broken = []
        elif len(cells) != width and len(broken) < TOP_ROWS:
            broken.append(row)
        else:
            yield from (*broken, row)
            broken = []
    yield from broken
    if lost:
        more = f" So are {len(lost) - 1:,} more such lines." * (len(lost) > 1)
        warnings.append(
            f"Line {lost[0]} of {name} is left out, as it is no whole row and the table starts "
            f"again after it, as when a board resets.{more}"
        )


def _ends_with(cells: list[str], header: list[str]) -> bool:
    """The header may follow a line that was cut short, or the noise of a bootloader."""
    first, *rest = cells[-len(header) :] or [""]
    return rest == header[1:] and first.endswith(header[0]) and (bool(rest) or first == header[0])
