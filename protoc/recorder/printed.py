"""Reads the lines that a sketch prints: bare numbers, or the Arduino plotter's `name:value`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from protoc.data.clock import is_clock, names_a_clock
from protoc.data.formats.monitors import named_values
from protoc.data.log.appending import OWN_COLUMNS
from protoc.data.tables.rows import TOP_ROWS
from protoc.data.text import is_number
from protoc.support.errors import InputError

# This many lines must agree before their form is believed.
AGREEING_LINES = 5
MAX_LINE_BYTES = 16_384
# Stricter than the reader of files, since noise on the line can produce anything.
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# A separator, unless it is a tab that only lines up a value after its name.
_SEPARATOR = re.compile(r"(?<![:=\s])\s*[,;|\t]\s*")
# The name of each field of a line. That of a bare number is "".
Form = tuple[str, ...]
# When a line came, and its numbers as they were printed.
Row = tuple[float, Sequence[str]]


class Line(NamedTuple):
    seconds: float
    form: Form
    cells: tuple[str, ...]


class LineFilter:
    """Keeps the lines that have the form of most, and counts the others.

    `columns` are the names asked for, and `known` those of the rows that these are to join.
    """

    def __init__(self, columns: Sequence[str], known: Sequence[str], agreeing: int) -> None:
        self.channels: tuple[str, ...] = ()
        self.n_skipped = 0
        self._columns, self._known = tuple(columns), tuple(known)
        self._agreeing = min(agreeing, AGREEING_LINES)
        self._form: Form = ()
        self._picked: list[int] = []
        self._heading: tuple[str, ...] = ()
        self._waiting: list[Line] = []
        self._unfinished = b""
        self._is_whole = False

    @property
    def is_noise(self) -> bool:
        """Whether the lines that wait may be chance, as at the wrong baud rate."""
        return self.n_skipped > AGREEING_LINES * len(self._waiting) or not self._waiting

    def at_start_of_line(self) -> None:
        """Until this is called, the first line counts as one whose start was missed."""
        self._is_whole = True

    def feed(self, received: bytes, seconds: float) -> list[Row]:
        *lines, self._unfinished = re.split(rb"[\r\n]", self._unfinished + received)
        for content in lines:
            text = content.decode(errors="replace").strip()
            if self._is_whole and (line := _parse(text, seconds)):
                self._waiting.append(line)
            elif self._is_whole and not self._form and (names := _parse_heading(text)):
                self._heading = names
            else:
                self.n_skipped += bool(text)
            self._is_whole = True
        if len(self._unfinished) > MAX_LINE_BYTES:
            self._unfinished, self._is_whole = b"?", False
        return self._rows(self._agreeing)

    def finish(self) -> list[Row]:
        """The rows that were still waiting for others to agree with them."""
        rows = self._rows(1)
        self.n_skipped += bool(self._unfinished.strip()) + len(self._waiting)
        return rows

    def _rows(self, agreeing: int) -> list[Row]:
        if not self._form:
            forms = Counter(line.form for line in self._waiting).most_common(1)
            if not forms or forms[0][1] < agreeing or self.is_noise:
                return []
            self._adopt(forms[0][0])
        kept = [line for line in self._waiting if line.form == self._form]
        self.n_skipped += len(self._waiting) - len(kept)
        self._waiting = []
        return [(line.seconds, [line.cells[at] for at in self._picked]) for line in kept]

    def _adopt(self, form: Form) -> None:
        printed = self._heading if len(self._heading) == len(form) and not any(form) else form
        wanted = self._columns or self._known
        picked = list(range(len(form)))
        if wanted and set(wanted) <= set(printed) and (self._columns or len(wanted) == len(form)):
            picked = [printed.index(name) for name in wanted]
        elif wanted and (len(wanted) != len(form) or (any(form) and not self._columns)):
            found = ", ".join(printed) if all(printed) else f"{len(form)} numbers a line"
            source = "--columns names" if self._columns else "the output has"
            raise InputError(
                f"The sketch prints {found}, and {source} {', '.join(wanted)}. "
                "Correct --columns or the sketch, or give another --output."
            )
        names = wanted or tuple(name or f"channel{at + 1}" for at, name in enumerate(printed))
        check_names(names, self._known)
        self._form, self.channels, self._picked = form, names, picked


def check_names(names: Sequence[str], known: Sequence[str]) -> None:
    folded = [name.casefold() for name in (*names, *OWN_COLUMNS)]
    if len(set(folded)) < len(folded) or not all(n and not is_number(n) for n in names):
        raise InputError(
            f"The columns cannot be called {', '.join(names)}. Give --columns a different word "
            f"for each, and none of {', '.join(OWN_COLUMNS)}."
        )
    if known and set(names) != set(known):
        raise InputError(
            f"The output has the columns {', '.join(known)}, and not {', '.join(names)}. "
            "Correct --columns, or give another --output."
        )


def clock_columns(channels: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Those that the reader of data files will take for the time."""
    return [
        name
        for at, name in enumerate(channels)
        if names_a_clock(name) or is_clock(name, (cells[at] for _, cells in rows[:TOP_ROWS]))
    ]


def _parse(text: str, seconds: float) -> Line | None:
    """None unless the whole line is readings."""
    names: list[str] = []
    cells: list[str] = []
    for part in _SEPARATOR.split(re.sub("[,;]$", "", text)):
        keys, values = named_values(part)
        are_numbers = all(_NUMBER.fullmatch(value) and is_number(value) for value in values)
        if not (values and are_numbers and "".join(keys).isprintable()) or "\ufffd" in part:
            return None
        names += keys
        cells += values
    return Line(seconds, tuple(names), tuple(cells))


def _parse_heading(text: str) -> tuple[str, ...]:
    """The names in a line such as `ax,ay,az`, or none if it is anything else."""
    names = tuple(name.strip() for name in _SEPARATOR.split(text))
    is_heading = len(names) > 1 and all(re.fullmatch(r"[^\W\d]\w*", name) for name in names)
    return names if is_heading and len(set(names)) == len(names) else ()
