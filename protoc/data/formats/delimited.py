"""Splits CSV and its relatives into rows of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from protoc.data import bounds
from protoc.data.formats.monitors import Printed, plotter_rows
from protoc.data.options import Options
from protoc.data.tables.header import TOP_ROWS, Row, count_numbers
from protoc.data.text import BLANKS
from protoc.support.errors import InputError

_TOP_CHARACTERS = 200_000
# A line such as "-,-,-" or "=====" counts as blank.
_RULES, _SHORTEST_RULE = "-=*#_ ", 3
_SPACE_AFTER_QUOTE = re.compile(r'(?<=[^\s,;"]") +(?=[,;\t\r\n]|$)')


def split_rows(text: TextIO, name: str, options: Options) -> tuple[Iterator[Row], str, list[str]]:
    """The rows that are not blank, their separator, and warnings."""
    skipped = min(options.skip_lines or 0, bounds.MAX_ROWS)
    top: list[str] = []
    size = 0
    for line in islice(text, skipped, skipped + TOP_ROWS):
        top.append(line)
        if (size := size + len(line)) > _TOP_CHARACTERS and len(top) > 2:
            break
    text.seek(0)
    printed = Printed.of(top)
    lines, top = printed.undone(islice(text, skipped, None)), list(printed.undone(top))
    warnings = [
        f"The serial monitor's time before each line of {name} is left out. It is too rough to "
        "give a sample rate."
    ] * bool(printed.stamp)
    if rows := plotter_rows(lines, top, skipped + 1, name):
        return rows, ",", warnings
    separator = options.separator or _separator(top)
    if any('" ' in line for line in top):
        lines = (_SPACE_AFTER_QUOTE.sub("", line) for line in lines)
    return _rows(lines, separator, skipped, name), separator, warnings


def separator_beside(column: str, text: TextIO) -> str:
    """In the header of a file whose other rows may be all text, and so tell nothing."""
    top = text.read(_TOP_CHARACTERS).replace('"', "").replace(" ", "")
    text.seek(0)
    found = re.search(rf"(?im)^{column}([,;\t])|([,;\t]){column}\b", top)
    return found[1] or found[2] if found else ","


def _separator(top: list[str]) -> str:
    """The one that yields most numbers. A comma comes last, as it may be a decimal one."""

    def merit(separator: str) -> int:
        rows = (line.replace('"', "").rstrip().split(separator) for line in top)
        return sum(count_numbers(cells) for cells in rows if len(cells) > 1)

    present = [mark for mark in "\t;," if any(mark in line for line in top)]
    if len(present) == 1 and present[0] in top[-1]:
        return present[0]
    best = max(present, key=merit, default=",")
    return " " if not merit(best) and merit(" ") > len(top) else best


def _rows(lines: Iterable[str], separator: str, skipped: int, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first = skipped + 1
    try:
        for cells in reader:
            if len(cells) > bounds.MAX_COLUMNS:
                bounds.check_table(1, len(cells), f"{name}, line {line},")
            if separator == " " and cells[:1] == ["#"]:  # NumPy starts its header so.
                del cells[0]
            text = "".join(cells).strip(BLANKS)
            if text.strip(_RULES) or 0 < len(text) < _SHORTEST_RULE:
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: {error}. Check its quotes or, if it lies above the table, "
            "give --skip-lines."
        ) from None
