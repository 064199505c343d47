"""Decides whether files hold takes or rows, and where each take starts."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from protoc.data.options import Wanted
from protoc.data.sources.piece import Piece

# Blank lines part takes if they make this many blocks in most files, or SURE_BLOCKS in a class's
# only file. Fewer, or a block with most of the file in it, come of stray blank lines.
FEWEST_BLOCKS, SURE_BLOCKS, LARGEST_SHARE = 3, 5, 0.6
# With fewer than SURE_BLOCKS, the longest may be this many times the shortest.
FEW_BLOCKS_RATIO = 2
# So few files of a class, each of so many rows, are logs of an activity and not takes of it.
FEW_FILES, LONG_ROWS = 2, 2000
# A line with this many readings and no header is likely a take by itself.
WIDE_LINE = 32


class Takes(NamedTuple):
    """`starts` holds, for each file, the samples at which it is known to start anew."""

    are_takes: bool
    has_blocks: bool
    starts: list[np.ndarray]
    warnings: list[str]


def find_takes(pieces: Sequence[Piece], classes: Sequence[Hashable], wanted: Wanted) -> Takes:
    """`classes` holds each file's class within its part, or None if it has several or none."""
    told, files = wanted.options.takes, Counter(classes)
    are_alone = [label is None or files[label] == 1 for label in classes]
    are_split = _are_split(pieces, are_alone, wanted)
    starts = [
        np.append(0, piece.blanks if is_split else []).astype(int)
        if piece.starts is None
        else piece.starts
        for piece, is_split in zip(pieces, are_split, strict=True)
    ]
    has_blocks = any(are_split)
    if wanted.schema:
        return Takes(wanted.needs_takes, has_blocks, starts, [])
    if told is not None:
        return Takes(told, has_blocks, starts, [])
    if has_blocks or any(piece.starts is not None for piece in pieces):
        return Takes(True, has_blocks, starts, [])

    sizes, most = [len(piece.x) for piece in pieces], max(files.values())
    are_many = None not in files and most > 1 and max(sizes) > 1
    are_logs = most <= FEW_FILES and min(sizes) >= LONG_ROWS
    warnings = _line_warnings(pieces[0])
    if are_many and are_logs and not wanted.is_log:
        warnings.append(
            "Each class has only a few long files, so they are read row by row. Give --window to "
            "slide a window over them, or --takes to make each file one example."
        )
    elif not are_many:
        warnings += _blank_warnings(pieces)
    return Takes(are_many and not are_logs, False, starts, warnings)


def _are_split(pieces: Sequence[Piece], are_alone: list[bool], wanted: Wanted) -> list[bool]:
    """Whether the blank lines of each file part takes."""
    told, counts = wanted.options.takes, [_count_blocks(piece) for piece in pieces]
    # A table with its own labels is read as it would be alone, unless takes are asked for.
    is_asked = told or wanted.needs_takes
    if not is_asked and (told is False or all("label" in piece.texts for piece in pieces)):
        return [False] * len(pieces)
    if wanted.remembered.blocks or sum(n >= FEWEST_BLOCKS for n in counts) > len(pieces) / 2:
        return [len(piece.blanks) > 0 for piece in pieces]
    lone = [count for count, is_alone in zip(counts, are_alone, strict=True) if is_alone]
    is_sure = bool(told) or max(lone, default=0) >= SURE_BLOCKS
    return [
        is_sure and is_alone and len(piece.blanks) > 0
        for piece, is_alone in zip(pieces, are_alone, strict=True)
    ]


def _count_blocks(piece: Piece) -> int:
    """The number of blocks between blank lines, or 1 if those do not look deliberate."""
    if not len(piece.blanks):
        return 1
    sizes = np.diff([0, *piece.blanks, len(piece.x)])
    is_even = np.median(sizes) > 1 and sizes.max() <= LARGEST_SHARE * len(piece.x)
    if len(sizes) < SURE_BLOCKS:
        is_even &= sizes.max() <= FEW_BLOCKS_RATIO * sizes.min()
    return len(sizes) if is_even else 1


def _line_warnings(piece: Piece) -> list[str]:
    width = piece.x.shape[1]
    return [
        f"Each line of {piece.name} has {width:,} readings, which are taken for {width:,} separate "
        "features. If a line is a take, give its number of channels, as in --channels 1."
    ] * (width >= WIDE_LINE and not piece.channel_names and "label" not in piece.texts)


def _blank_warnings(pieces: Sequence[Piece]) -> list[str]:
    return [
        f"The blank lines in {piece.name} are passed over. If they part takes, give --takes."
        for piece in pieces
        if _count_blocks(piece) > 1
    ][:1]
