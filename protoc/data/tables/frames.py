"""Parses a block of lines with pandas, and refuses it wherever pandas would have to guess."""

import io
import re
from collections.abc import Iterable
from typing import Any

from protoc.data.tables.cells import means_total
from protoc.data.tables.rows import TOP_ROWS


def parse(block: bytes, separator: str, mark: str, width: int, texts: Iterable[int]) -> Any:
    """A DataFrame with a row for each line, or None. The columns `texts` stay text.

    Any other column in which some cell is not a number comes back as text.
    """
    import pandas

    # pandas cuts a cell short at a NUL, and NumPy starts a header between spaces with #.
    if b"\0" in block or (separator == " " and b"#" in block):
        return None
    if b'"' in block and not _has_sound_quotes(block, separator):
        return None
    # Older releases must be asked to round a number as Python does.
    is_exact = tuple(map(int, pandas.__version__.split(".")[:2])) >= (3, 1)
    try:
        frame = pandas.read_csv(
            io.BytesIO(block),
            sep=separator,
            decimal=mark,
            header=None,
            dtype=dict.fromkeys(texts, object),
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **({} if is_exact else {"float_precision": "round_trip"}),
        )
    except (ValueError, OverflowError):
        return None
    is_sound = _has_width(frame, width, block, separator) and not _may_end_in_totals(frame)
    return frame if is_sound else None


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
