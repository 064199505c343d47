"""Recognises the columns that number or date the rows, and say nothing about their class."""

import re
from collections.abc import Sequence

import numpy as np

from protoc.data.clock import names_a_clock
from protoc.data.numbers import is_numeric
from protoc.data.text import folded, words

DATE = "a date or time"
# What pandas calls its index when it saves a table, and each time that it has read that back.
_PANDAS_INDEX = re.compile(r"unnamed:0(\.\d+)?")
# These could as well be a current or a refractive index, so their cells must agree.
_IDS = {"id", "uuid", "rowid"}
_COUNTERS = {"index", "idx", "level_0", "#", "no", "no.", "nr", "row", "sample"}
_COUNTER_ENDS = {*_COUNTERS, "num", "number", "seq", "counter", "frame"}
_STAMPS = {"timestamp", "datetime", "date"}
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d:\d\d|\d+[ -][^\W\d]{3,}[ -]\d+")
_WHOLE = re.compile(r"(\d{1,30})(?:[.,]0+)?")
# Fewer rows than this may be in order by chance, or by hand.
_FEWEST_COUNTED, _FEWEST_RISING = 10, 30


def bookkeeping(name: str, cells: list[str], at: int, may_be_label: bool) -> str | None:
    """What a column with these first cells is taken for, if it is not for learning from."""
    key, parts = folded(name), words(name) or [""]
    if (at == 0 and not name) or _PANDAS_INDEX.fullmatch(key):
        return "an index"
    if key in _IDS | _COUNTERS and _are_names(cells) and len(set(cells)) > 0.9 * len(cells):
        return "an index" if key in ("index", "idx", "level_0") else "an id"
    if may_be_label and not (parts[-1] in _STAMPS and _are_dates(cells)):
        return None
    if parts[-1] in _IDS and _are_names(cells):
        return "an id"
    if parts[-1] in _COUNTER_ENDS and _counts_rows(cells):
        return "an index"
    if _are_dates(cells):
        return DATE
    if names_a_clock(name) or parts[-1] in _STAMPS:
        return "a time" if all(map(is_numeric, cells)) else DATE
    return None


def unnamed_bookkeeping(cells: list[str]) -> str | None:
    return "an index" if _counts_rows(cells) else DATE if _are_dates(cells) else None


def counter_warnings(x: np.ndarray, names: Sequence[str] | None, cure: str) -> list[str]:
    """About columns that only rise. In rows sorted by class, one would seem to tell them apart."""
    if len(x) < _FEWEST_RISING:
        return []
    likely = np.flatnonzero((np.diff(x[:_FEWEST_RISING], axis=0) > 0).all(axis=0))[:3]
    rising = [at for at in likely if np.mean(np.diff(x[:, at]) > 0) > 0.98]
    return [
        f"{column} only rises, and is learned from. If it is a counter or a clock, {cure}."
        for column in (f'"{names[at]}"' if names else f"Feature {at + 1}" for at in rising)
    ]


def bookkeeping_warnings(x: np.ndarray, names: Sequence[str] | None) -> list[str]:
    """For an array or a DataFrame, which is learned from whole, as scikit-learn requires."""
    cure = "drop the column"
    top = [list(map(str, column)) for column in x[:100].T.tolist()] if names else []
    return [
        f'"{name}" looks like {kind}, and is learned from. If it is one, {cure}.'
        for at, name in enumerate(names or ())
        if (kind := bookkeeping(name, top[at], at, False))
    ] or counter_warnings(x, names, cure)


def _counts_rows(cells: list[str]) -> bool:
    numbers = [float(found[1]) for found in map(_WHOLE.fullmatch, cells) if found]
    return len(cells) == len(numbers) >= _FEWEST_COUNTED and set(np.diff(numbers)) == {1}


def are_fractions(cells: list[str]) -> bool:
    """Whether most are numbers with a fraction, as readings are and labels seldom."""
    return sum(not _are_names([cell.lstrip("-")]) for cell in cells) > len(cells) / 2


def _are_names(cells: list[str]) -> bool:
    return all(_WHOLE.fullmatch(cell) or not is_numeric(cell) for cell in cells)


def _are_dates(cells: list[str]) -> bool:
    return bool(cells) and all(_DATE.search(cell) and not is_numeric(cell) for cell in cells)
