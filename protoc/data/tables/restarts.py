"""Leaves out what a board prints again when it resets: its greeting and its header."""

from collections.abc import Iterator
from typing import NamedTuple

from protoc.data.tables.header import TOP_ROWS, Row, count_numbers, trimmed


class Restarts(NamedTuple):
    """`titles` are the rows that lay above the table, which is `width` cells wide."""

    header: list[str] | None
    titles: list[list[str]]
    width: int

    def removed(self, rows: Iterator[Row], name: str, warnings: list[str]) -> Iterator[Row]:
        """The other rows. Broken ones just before a restart go too, and that joins the `warnings`.

        What is left out parts takes, as a blank line does.
        """
        # A header of numbers alone could be a row of data too.
        header = self.header if self.header and count_numbers(self.header) < self.width else []
        last, broken, lost = header[-1] if header else "\0", list[Row](), list[int]()
        for row in rows:
            cells = row[1]
            is_plain = len(cells) == self.width and last not in cells[-1]
            if is_plain and not self.titles and not broken:
                yield row
                continue
            cells = trimmed(cells)
            if cells in self.titles or (header and _ends_with(cells, header)):
                is_glued = cells != header and cells not in self.titles
                lost += [line for line, _ in broken] + [row[0]] * is_glued
                broken = []
            elif len(cells) != self.width and len(broken) < TOP_ROWS:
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
