"""What serial monitors add to a sketch's lines, and the `name:value` lines of the plotter."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from protoc.data.numbers import is_numeric
from protoc.data.tables.rows import Row
from protoc.support.errors import InputError
from protoc.support.words import some

_TIME = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
# The Arduino IDE writes "12:00:00.023 -> ", PlatformIO "12:00:00.023 > ", and others use brackets.
_MARKED_STAMP = re.compile(rf"{_TIME} *(?:-?>|\| |: ) *|\[(?:{_TIME}| *\d+\.\d+(?: [\d.]+)?)\]:? *")
_BARE_STAMP = re.compile(rf"{_TIME}(?: +|\s*$)")
# Unlike what follows the time in a column of its own, such as PM or -0500.
_FIRST_READING = re.compile(r"(?:[^\W\d]\w*: ?)?-?(?!0\d)[\d.]+ *[,;\t]")
_TELLING_LINES = 20
_DIGIT = re.compile(r"\d")
# PuTTY's, PlatformIO's and Visual Studio Code's.
_BANNERS = ("=~=~=~", "--- ", "---- ")
_PAIR = re.compile(r"([^\W\d][^:=]{0,60}?) *[:=] *(.*)")
_SEPARATOR = re.compile(r"(?<![:=])[,;\t|]")
_SPACED_PAIR = re.compile(r"[^\W\d][^:=]{0,60}[:=]\s*\S*|\S+")
_UNIT = re.compile(r"(?<=\d)(?: +[^\d\s]\S*|[%°]\S*)$")


class NamedValues(NamedTuple):
    """A value with no name has "" for one."""

    keys: tuple[str, ...]
    values: list[str]


class Printed(NamedTuple):
    """What is around the readings: a `stamp` before each line, `brackets`, or `banners`."""

    stamp: re.Pattern[str] | None
    brackets: bool
    banners: bool

    @classmethod
    def of(cls, top: list[str]) -> "Printed":
        lines = [line for line in map(str.strip, top) if line and not line.startswith(_BANNERS)]
        # The time can be switched on and off while a monitor runs, so few lines may have it.
        marked = sum(bool(_MARKED_STAMP.match(line)) for line in lines)
        stamp = _MARKED_STAMP if marked > min(1, len(lines) / 2) else None
        lines = lines[-_TELLING_LINES:]
        bare = [one for one in map(_BARE_STAMP.match, lines) if one] if not marked else []
        if sum(bool(_FIRST_READING.match(one.string, one.end())) for one in bare) > len(lines) / 2:
            stamp = _BARE_STAMP
        bodies = (_unstamped(line, stamp) for line in lines)
        brackets = sum(map(_is_tuple, bodies)) > len(lines) / 2
        return cls(stamp, brackets, any(line.startswith(_BANNERS) for line in top))

    def undone(self, line: str) -> str:
        """A line of the monitor's own is left blank, so that the others keep their numbers."""
        if self.banners and line.startswith(_BANNERS):
            return ""
        line = _unstamped(line, self.stamp)
        return line.strip()[1:-1] if self.brackets and _is_tuple(line.strip()) else line


def plotter_rows(
    lines: Iterable[str], top: list[str], first: int, name: str
) -> Iterator[Row] | None:
    """A header and the rows, if most of the `top` lines are such as ax:903,ay:497."""
    filled = [line for line in top if _DIGIT.search(line)]
    likely = [named_values(line) for line in filled if ":" in line or "=" in line]
    readings = list(filter(_are_readings, likely))
    if len(readings) <= len(filled) / 2:
        return None
    forms = Counter(pairs.keys for pairs in readings)
    usual = max(readings, key=lambda pairs: (forms[pairs.keys], len(pairs.keys)))
    return _rows(enumerate(lines, first), usual, name)


def _rows(lines: Iterator[tuple[int, str]], usual: NamedValues, name: str) -> Iterator[Row]:
    """What the sketch says before its first reading, or in words alone, counts as blank."""
    keys, units = usual.keys, list(map(_unit, usual.values))
    has_begun = False
    for number, line in lines:
        if not _DIGIT.search(line):
            continue
        found, values = pairs = named_values(line)
        if found != keys and len(set(found)) == len(found) and sorted(found) == sorted(keys):
            found, values = keys, [values[found.index(key)] for key in keys]
        if found == keys:
            if not has_begun:
                yield number, [key or f"column{at + 1}" for at, key in enumerate(keys)]
            has_begun = True
            yield number, list(map(str.removesuffix, values, units))
        elif has_begun or (_are_readings(pairs) and not set(found).isdisjoint(keys)):
            raise InputError(
                f"{name}, line {number}: it does not have just the values {some(keys)}, as other "
                "lines do. Delete it, or make the sketch print all the values on each line."
            )


def named_values(line: str) -> NamedValues:
    """Splits a line such as ax:903,ay:497."""
    cells = [cell for cell in map(str.strip, _SEPARATOR.split(line.strip())) if cell]
    if len(cells) == 1:
        cells = _SPACED_PAIR.findall(cells[0])
    found = [_PAIR.fullmatch(cell) or ("", "", cell) for cell in cells]
    return NamedValues(tuple(one[1] for one in found), [one[2].strip() for one in found])


def _are_readings(pairs: NamedValues) -> bool:
    named = sum(
        bool(key) and is_numeric(value.removesuffix(_unit(value)))
        for key, value in zip(*pairs, strict=True)
    )
    return named >= max(1, len(pairs.keys) / 2)


def _unit(value: str) -> str:
    unit = _UNIT.search(value)
    return unit[0] if unit and is_numeric(value[: unit.start()]) else ""


def _unstamped(line: str, stamp: re.Pattern[str] | None) -> str:
    return line[found.end() :] if stamp and (found := stamp.match(line)) else line


def _is_tuple(line: str) -> bool:
    """Whether the line is a tuple, as MicroPython prints for a plotter."""
    return line.startswith("(") and line.endswith(")") and line.count("(") == 1
