"""Excel workbooks, as the rows of cells that their CSV would have."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from protoc.data import bounds
from protoc.data.formats.archives import ZIP, has_sheets, open_archive
from protoc.data.formats.content import Content
from protoc.data.tables.header import count_numbers
from protoc.data.tables.rows import TOP_ROWS, Row, Table
from protoc.data.text import BLANKS, folded
from protoc.support.errors import InputError

_SHEET_ROWS = 2**20


def read(content: Content) -> Table | None:
    """Formulas give their saved values. Any zip file that is damaged or too large is refused."""
    if not content.raw.startswith(ZIP):
        return None
    name, options = content.name, content.wanted.options
    archive = open_archive(content.raw, name)
    most = bounds.MAX_WORKBOOK_BYTES if has_sheets(archive) else bounds.MAX_BYTES
    # zipfile never unpacks more of a member than the size that it declares.
    bounds.check(sum(one.file_size for one in archive.infolist()), most, "bytes unpacked", name)
    if not has_sheets(archive):
        return None
    import openpyxl

    damaged = f"{name} is a damaged workbook. Save it again, or as CSV."
    with bounds.if_damaged(damaged), warnings.catch_warnings(action="ignore"):  # About styles.
        book = openpyxl.load_workbook(io.BytesIO(content.raw), read_only=True, data_only=True)
        rows = list(_rows(_choose(book.worksheets, name, options.sheet), name))
    return Table(name, (row for row in rows if row[0] > (options.skip_lines or 0)))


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
