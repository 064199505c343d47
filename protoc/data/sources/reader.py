"""Reads many files alike. What is guessed from one is kept for all that have the same layout."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from protoc.data import bounds
from protoc.data.columns import Columns, Wanted, choose_columns
from protoc.data.content import Rows, is_binary, rows_of
from protoc.data.formats.series import Series
from protoc.data.formats.takes import read_takes
from protoc.data.header import Row
from protoc.data.numbers import Numbers, is_numeric
from protoc.data.options import Options
from protoc.data.sources.lines import read_lines
from protoc.data.sources.piece import Piece, Times, piece_of
from protoc.data.table import find_table, read_body
from protoc.data.text import BLANKS, folded
from protoc.errors import InputError

# Files that start with the same of these marks have the same separator.
_MARKS, _TELLING_BYTES = b"\t;, ", 2000


def takes_in(content: bytes, name: str, options: Options) -> list[Series] | None:
    if content.startswith(b"RIFF") and content[8:12] == b"WAVE":
        raise InputError(
            f"{name} is a WAV file, and sound is not read yet. Give sensor readings as CSV."
        )
    return None if is_binary(content) else read_takes(content, name, options.encoding)


class Reader:
    """Give it the largest file first, as that shows most about the columns."""

    def __init__(self, wanted: Wanted) -> None:
        # Times are needed if the files turn out to be takes.
        self._wanted = replace(wanted, is_log=True)
        self._options: dict[bytes, Options] = {}
        self._numbers: dict[str | None, tuple[Numbers, str]] = {}
        # By the cells of the header, or by the width where there is none.
        self._columns: dict[tuple[str, ...] | int, Columns] = {}
        self._warnings: dict[str, list[str]] = {}

    def read(self, content: bytes, name: str) -> Piece:
        if takes := takes_in(content, name, self._wanted.options):
            return piece_of(takes, name)
        table = self._rows(content, name)
        numbers, rows = self._numbers_for(table.separator, name), table.rows
        if self._wanted.channels:
            piece, rows, warnings = read_lines(rows, numbers, name, self._wanted)
            self._warn(name, warnings)
            if piece:
                return piece
        columns, rows = self._layout(rows, name)
        bounds.check_table(table.lines - 1, len(columns.features), name)
        body = read_body(rows, columns, numbers, name, self._wanted)
        self._warn(name, body.warnings)
        times = None
        if body.times is not None:
            times = Times(columns.names[columns.roles["time"]], body.times, body.times_are_numbers)
        names, blanks = columns.feature_names, _after_blanks(body.lines)
        return Piece(name, body.x, names, body.spelled(), times, None, blanks, columns.label_column)

    def warnings(self) -> list[str]:
        """Each is given once, however many files it is true of."""
        return [
            first
            + f" The same goes for {len(more):,} more file{'s' * (len(more) > 1)}." * bool(more)
            for first, *more in self._warnings.values()
        ] + [one for numbers, name in self._numbers.values() for one in numbers.warnings(name)]

    def _rows(self, content: bytes, name: str) -> Rows:
        marks = bytes(mark for mark in _MARKS if mark in content[:_TELLING_BYTES])
        options = self._options.get(marks, self._wanted.options)
        if not (table := rows_of(content, name, options)):
            raise InputError(
                f"{name} holds rows in NumPy's or libsvm's form, which is read only by itself and "
                "not as takes. Give it alone, or save it as CSV."
            )
        if table.lines and marks not in self._options:
            self._options[marks] = replace(options, separator=table.separator)
        self._warn(name, list(table.warnings))
        return table

    def _numbers_for(self, separator: str | None, name: str) -> Numbers:
        if separator not in self._numbers:
            self._numbers[separator] = Numbers(self._wanted.options.decimal, separator), name
        return self._numbers[separator][0]

    def _layout(self, rows: Iterator[Row], name: str) -> tuple[Columns, Iterator[Row]]:
        """The columns, and the rows below the header."""
        if not (first := next(rows, None)):
            raise InputError(f"{name} is empty. Delete it, or record it again.")
        cells = tuple(cell.strip(BLANKS) for cell in first[1])
        if columns := self._columns.get(cells):
            return columns, rows
        rows = chain([first], rows)
        columns = self._columns.get(len(cells))
        if columns and all(is_numeric(cells[at]) for at in columns.features):
            return columns, rows
        top, has_header, taken, warnings = find_table(rows, name, self._wanted)
        key = tuple(top[0]) if has_header else len(top[0])
        if key not in self._columns:
            self._columns[key] = choose_columns(top, has_header, name, self._as_before(top[0]))
            warnings += self._columns[key].warnings
        self._warn(name, warnings)
        return self._columns[key], chain(taken, rows)

    def _as_before(self, header: list[str]) -> Wanted:
        """A short file with its columns in another order shows too little to be judged afresh."""
        wanted = self._wanted
        first = next(iter(self._columns.values()), None)
        if wanted.schema or not first or not first.feature_names:
            return wanted
        if sorted(map(folded, first.names)) != sorted(map(folded, header)):
            return wanted
        used = {*first.features, first.label, *first.roles.values()}
        ignore = [name for at, name in enumerate(first.names) if name and at not in used]
        options = replace(wanted.options, keep=first.feature_names, ignore=ignore)
        return replace(wanted, roles=first.label_column.roles, options=options)

    def _warn(self, name: str, warnings: list[str]) -> None:
        for warning in warnings:
            kind = re.sub(r"[Ll]ine [\d,]+", "", warning.replace(name, ""))
            self._warnings.setdefault(kind, []).append(warning)


def _after_blanks(lines: np.ndarray) -> np.ndarray:
    """In a double-spaced file, only a wider gap counts."""
    gaps = lines[1:] - lines[:-1]
    return np.flatnonzero(gaps > gaps.min(initial=2)) + 1
