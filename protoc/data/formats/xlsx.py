"""Excel workbooks, as the rows of cells that their CSV would have."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from protoc.data import bounds
from protoc.data.formats.archives import is_workbook
from protoc.data.formats.content import Content
from protoc.data.options import Options
from protoc.data.tables.header import count_numbers
from protoc.data.tables.rows import TOP_ROWS, Row, Table
from protoc.data.text import BLANKS, folded
from protoc.support.errors import InputError

_SHEET_ROWS = 2**20


def read(content: Content) -> Table | None:
    if not is_workbook(content.raw, content.name):
        return None
    return Table(content.name, _sheet_rows(content.raw, content.name, content.wanted.options))


def _sheet_rows(content: bytes, name: str, options: Options) -> Iterator[Row]:
    """Those that are not blank. Formulas give the values that were saved with them."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and the like.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = list(_rows(_choose(book.worksheets, name, options.sheet), name))
    except (InputError, MemoryError):
        raise
    except Exception:  # A damaged workbook can fail in any way at all.
        raise InputError(f"{name} is a damaged workbook. Save it again, or as CSV.") from None
    yield from (row for row in rows if row[0] > (options.skip_lines or 0))


def _choose(sheets: list[Any], name: str, wanted: str | None) -> Any:
    if wanted:
        found = [sheet for sheet in sheets if folded(sheet.title) == folded(wanted)]
    else:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        found = sheets = [sheet for sheet in sheets if _has_numbers(sheet, name)] or sheets[:1]
    if len(found) != 1:
        fault = f'no sheet "{wanted}"' if wanted else "several sheets with numbers"
        titles = ", ".join(sheet.title for sheet in sheets)
        raise InputError(f"{name} has {fault}. Give --sheet one of: {titles}.")
    return found[0]


def _has_numbers(sheet: Any, name: str) -> bool:
    """A sheet of notes has none."""
    return any(count_numbers(cells) for _, cells in islice(_rows(sheet, name), TOP_ROWS))


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Many programs state them wrongly.
    width = total = 0
    for line, row in enumerate(sheet.iter_rows(), 1):
        bounds.check(line, _SHEET_ROWS, "rows", name)
        cells = list(map(_text, row))
        while cells and not cells[-1].strip(BLANKS):
            cells.pop()
        width = max(width, len(cells))
        total += max(width, len(row)) if row else 0
        bounds.check(total, bounds.MAX_WORKBOOK_CELLS, "cells", name)
        if cells:
            yield line, cells + [""] * (width - len(cells))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # 007 is stored as 7.
    return str(value)
