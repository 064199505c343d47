"""Parses a block of lines with pandas, and refuses it wherever pandas would have to guess."""

import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from protoc.data.clock import parse_time
from protoc.data.numbers import floats, is_numeric
from protoc.data.tables.cells import means_total
from protoc.data.tables.rows import CHUNK_ROWS, TOP_ROWS
from protoc.data.text import BLANKS
from protoc.support.precision import narrowed


def parse(
    block: bytes, shape: tuple[int, int], separator: str, mark: str | None, texts: Iterable[int]
) -> Any:
    """A DataFrame of this many lines and columns, or None. The columns `texts` stay text.

    Any other column in which some cell is not a number comes back as text.
    """
    import pandas

    # pandas cuts a cell short at a NUL, and NumPy starts a header between spaces with #.
    if b"\0" in block or (separator == " " and b"#" in block):
        return None
    if b'"' in block and not _has_sound_quotes(block, separator):
        return None
    # It fills out every line to the width of the first, which could take any amount of memory.
    if io.BytesIO(block).readline().count(separator.encode()) * shape[0] > 2 * len(block):
        return None
    # Older releases must be asked to round a number as Python does.
    is_exact = tuple(map(int, pandas.__version__.split(".")[:2])) >= (3, 1)
    try:
        frame = pandas.read_csv(
            io.BytesIO(block),
            sep=separator,
            decimal=mark or ".",
            header=None,
            dtype=dict.fromkeys(texts, object),
            na_filter=False,
            skipinitialspace=b" " in block,  # Only where needed, as it is slow.
            skip_blank_lines=False,
            low_memory=False,
            **({} if is_exact else {"float_precision": "round_trip"}),
        )
    except (ValueError, OverflowError):
        return None
    has_shape = len(frame) == shape[0] and _has_width(frame, shape[1], block, separator)
    return frame if has_shape and not _may_end_in_totals(frame) else None


def readings(columns: Any, mark: str | None) -> np.ndarray | None:
    """None unless every cell is a number that a float32 can hold."""
    if not _are_numbers(values := columns.to_numpy(), mark):
        return None
    if values.dtype.kind == "i" and values.min() >= -(2**24) and values.max() <= 2**24:
        return values.astype(np.float32, order="C")
    # Whether float32 would blur a slowly drifting column shows only among nearby rows.
    chunks = np.array_split(values.astype(float, copy=False), 1 + len(values) // CHUNK_ROWS)
    x = np.ascontiguousarray(np.concatenate(list(map(narrowed, chunks))))
    return x if np.isfinite(x).all() else None


def times(column: Any, mark: str | None) -> np.ndarray | None:
    """None unless the cells are all numbers, or all dates."""
    if _are_numbers(values := column.to_numpy(), mark):
        return floats(values, np.float64)
    if not isinstance(values[0], str) or is_numeric(values[0]):
        return None
    seconds = [parse_time(text.strip(BLANKS)) for text in values]
    return None if None in seconds else np.array(seconds)


def _are_numbers(values: np.ndarray, mark: str | None) -> bool:
    """Fractions are left to our own code until it has settled their decimal `mark`."""
    return values.dtype.kind in ("iuf" if mark else "iu")


def _may_end_in_totals(frame: Any) -> bool:
    return any(
        isinstance(cell, str)
        and means_total(cell)
        and cell not in set(frame[at].iloc[-TOP_ROWS:-1])
        for at, cell in frame.iloc[-1].items()
    )


def _has_width(frame: Any, width: int, block: bytes, separator: str) -> bool:
    """Whether every line has that many cells, apart from empty ones after them."""
    if frame.shape[1] < width or any((frame[at] != "").any() for at in frame.columns[width:]):
        return False
    last = frame[width - 1].to_numpy()
    if last.dtype != object or last.all():
        return True
    # pandas fills out a short line with empty cells, which only the separators tell from real ones.
    can_count = separator != " " and b'"' not in block
    return can_count and block.count(separator.encode()) == frame.size - len(frame)


def _has_sound_quotes(block: bytes, separator: str) -> bool:
    """Whether each pair of quotes holds one whole cell, on one line. pandas reads "1"2 as 12."""
    inside = rf"[^{separator}\r\n]"
    quoted = rf'(?:(?<!{inside})|(?<={separator} ))(?:"[^"\r\n]*+")++(?!{inside})'
    return bool(re.fullmatch(rf'(?:[^"]*+{quoted})*+[^"]*+'.encode(), block))
