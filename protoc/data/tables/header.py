"""Finds where a table starts, below any title, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from protoc.data.clock import parse_time
from protoc.data.numbers import is_numeric, plain_number
from protoc.data.text import BLANKS, folded

LABEL_WORDS = ("label", "class", "target")
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|ovf|na|#?n/a|null|none|[?-]|#.+[!?]")
# This many cells at each end of a row tell what kind it is.
_TELLING_CELLS = 16


def table_start(top: list[list[str]], names: Collection[str]) -> int:
    """How many rows lie above the table. `names` are folded, and expected in a header."""
    numbers = list(map(count_numbers, top))
    if not any(numbers):
        return 0
    usual = _commonest(filter(None, numbers))
    filled = [sum(map(bool, cells)) for cells in top]
    full = _commonest(size for size, count in zip(filled, numbers, strict=True) if count == usual)
    full_rows = [at for at in range(len(top)) if numbers[at] >= usual and filled[at] >= full]
    # A detail such as "Rate,100" may have as many numbers as a row of data, in other places.
    leads = _commonest(is_numeric(top[at][0]) for at in full_rows)
    body = next(at for at in full_rows if is_numeric(top[at][0]) == leads)

    def merit(at: int) -> tuple[int, bool, bool, int]:
        known = sum(folded(cell) in names for cell in top[at])
        return known, not numbers[at], reach(top[at]) == reach(top[body]), len(set(top[at]) - {""})

    wide = [at for at in range(body) if filled[at] >= max(full - 1, 2) or merit(at)[0]]
    if headers := [at for at in wide if is_header(top[at], top[body:], names)]:
        return max(headers, key=merit)

    def is_title(at: int) -> bool:
        """Whatever could be a damaged row of data is left in, to be reported."""
        is_prose = top[at][0].startswith("#") or not numbers[at]
        return is_prose and reach(top[at]) != reach(top[body])

    return next(at for at in range(body + 1) if not is_title(at))


def is_header(first: list[str], others: list[list[str]], names: Collection[str]) -> bool:
    numbers = [cell for cell in first if is_numeric(cell)]
    texts = {at: cell for at, cell in enumerate(first) if _is_word(cell)}
    if len(texts) > 1 and not numbers:
        return True
    below = {at: [cells[at] for cells in others if at < len(cells)] for at in texts}
    new = [text for at, text in texts.items() if text not in below[at]]
    if has_known_name(new, names):
        return True
    if len(new) < len(texts) or any(parse_time(text) is not None for text in new):
        return False  # A label or a date.
    over_numbers = [at for at in texts if below[at] and all(map(is_numeric, below[at]))]
    if len(over_numbers) > 1 or (over_numbers and not numbers):
        return True
    # Numbers that name columns are in order, as wavelengths are. Among others a text is a bad cell.
    values = [float(plain_number(cell)) for cell in numbers]
    if len(values) < 3 or values != sorted(set(values)):
        return False
    if over_numbers or len(texts) > 1:
        return set(over_numbers) <= {0, reach(first) - 1}
    # pandas numbers the columns that have no name.
    return numbers == [str(n) for n in range(len(numbers))]


def has_known_name(cells: Iterable[str], names: Collection[str]) -> bool:
    return not {folded(cell).lstrip("#") for cell in cells}.isdisjoint((*names, *LABEL_WORDS))


def table_width(top: list[list[str]]) -> int:
    """The number of columns, without those that trailing separators make."""
    return max(reach(top[0]), min(len(top[0]), _commonest(map(reach, top))))


def reach(cells: list[str]) -> int:
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)


def trimmed(cells: list[str]) -> list[str]:
    """Without the spaces around each, and the empty ones at the end."""
    cells = [cell.strip(BLANKS) for cell in cells]
    return cells[: reach(cells)]


def count_numbers(cells: list[str]) -> int:
    if len(cells) > 2 * _TELLING_CELLS:
        cells = cells[:_TELLING_CELLS] + cells[-_TELLING_CELLS:]
    return sum(map(is_numeric, cells))


def _is_word(cell: str) -> bool:
    """As a name is, and neither a number nor what programs write for one that they lack."""
    text = folded(cell)
    return bool(text) and not is_numeric(text) and not _MISSING.fullmatch(text)


def _commonest(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count))
