"""Finds where a table starts, below any title, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Collection, Iterable

from protoc.data.clock import parse_time
from protoc.data.numbers import is_numeric
from protoc.data.text import folded

TOP_ROWS = 100
Row = tuple[int, list[str]]  # with its line number
LABEL_WORDS = ("label", "class", "target")
_MISSING = {"nan", "inf", "-inf", "ovf", "na", "n/a", "null", "none", "?", "-"}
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
    body = next(at for at in range(len(top)) if numbers[at] >= usual and filled[at] >= full)

    def merit(at: int) -> tuple[int, int]:
        return sum(folded(cell) in names for cell in top[at]), len(set(top[at]) - {""})

    wide = [at for at in range(body) if filled[at] >= max(full - 1, 2) or merit(at)[0]]
    if headers := [at for at in wide if is_header(top[at], top[body:], names)]:
        return max(headers, key=merit)
    # Whatever could be a damaged row of data is left in, to be reported.
    is_title = [top[at][0].startswith("#") or not numbers[at] for at in range(body)]
    return [*is_title, False].index(False)


def is_header(first: list[str], others: list[list[str]], names: Collection[str]) -> bool:
    first = [first[0].lstrip("#").strip(), *first[1:]]
    numbers = [cell for cell in first if is_numeric(cell)]
    # pandas numbers the columns that have no name.
    is_numbered = len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]
    texts = {at: cell for at, cell in enumerate(first) if _is_word(cell)}
    if len(texts) > 1 and not numbers:
        return True
    below = {at: [cells[at] for cells in others if at < len(cells)] for at in texts}
    new = {at: text for at, text in texts.items() if text not in below[at]}
    if any(folded(text) in (*names, *LABEL_WORDS) for text in new.values()):
        return True
    over_numbers = [at for at in texts if below[at] and all(map(is_numeric, below[at]))]
    if len(texts) > 1:
        is_dated = any(parse_time(text) is not None for text in texts.values())
        return bool(over_numbers) or not (is_dated or len(new) < len(texts))
    if over_numbers:  # In the midst of numbers, it is a bad cell.
        return over_numbers[0] in (0, reach(first) - 1)
    return is_numbered and new == texts


def table_width(top: list[list[str]]) -> int:
    """The number of columns, without those that trailing separators make."""
    return max(reach(top[0]), min(len(top[0]), _commonest(map(reach, top))))


def reach(cells: list[str]) -> int:
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)


def count_numbers(cells: list[str]) -> int:
    if len(cells) > 2 * _TELLING_CELLS:
        cells = cells[:_TELLING_CELLS] + cells[-_TELLING_CELLS:]
    return sum(map(is_numeric, cells))


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_numeric(cell) and cell.casefold() not in _MISSING


def _commonest(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count))
