"""Recognises the columns that number or date the rows, and say nothing about their class."""

import re

from protoc.data.numbers import is_numeric
from protoc.data.text import folded, words

DATE = "a date or time"
# What pandas calls its index when it saves a table, and each time that it has read that back.
_PANDAS_INDEX = re.compile(r"unnamed:0(\.\d+)?|level_0")
# These could as well be a current or a refractive index, so their cells must agree.
_COUNTERS = {"id", "index", "idx", "#", "no", "no.", "nr", "row", "rowid", "sample", "uuid"}
_STAMPS = {"timestamp", "datetime", "date"}
_CLOCK = re.compile(r"(unix |epoch )?(time|timestamp|uptime|millis|micros)( [mun]?s)?")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d:\d\d|\d+[ -][^\W\d]{3,}[ -]\d+")


def bookkeeping(name: str, cells: list[str], at: int, may_be_label: bool) -> str | None:
    """What a column with these first cells is taken for, if it is not for learning from."""
    key, parts = folded(name), words(name)
    if (at == 0 and not name) or _PANDAS_INDEX.fullmatch(key):
        return "an index"
    if key in _COUNTERS and _are_names(cells) and len(set(cells)) > 0.9 * len(cells):
        return "an index" if key in ("index", "idx") else "an id"
    if may_be_label:
        return None
    if len(parts) > 1 and parts[-1] in ("id", "uuid") and _are_names(cells):
        return "an id"
    if cells and all(map(_is_date, cells)):
        return DATE
    is_time = _CLOCK.fullmatch(" ".join(parts)) or (parts and parts[-1] in _STAMPS)
    return "a time" if is_time else None


def counts_rows(cells: list[str]) -> bool:
    """Whether a column with no name numbers ten rows or more, from 0 or from 1."""
    numbers = list(map(str, range(len(cells) + 1)))
    return len(cells) >= 10 and cells in (numbers[:-1], numbers[1:])


def _are_names(cells: list[str]) -> bool:
    return all(cell.isdecimal() or not is_numeric(cell) for cell in cells)


def _is_date(cell: str) -> bool:
    return bool(_DATE.search(cell)) and not is_numeric(cell)
