"""Decodes text files and reads the numbers in them."""

import codecs
import io
import math
from typing import TextIO

from protoc.errors import InputError

FLOAT32_MAX = 3.4028234e38


def open_text(content: bytes, name: str) -> TextIO:
    """Decodes as it is read, so that a large file is never in memory twice."""
    return io.TextIOWrapper(io.BytesIO(content), _encoding(content, name), "replace", newline="")


def _encoding(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in content[:4096]:
        raise InputError(f"{name} is not a text file. Save the data as CSV, libsvm or .npz.")
    try:
        if not content.isascii():
            content.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def is_number(cell: str) -> bool:
    """Whether the cell is a reading that a 32-bit float can hold."""
    try:
        value = float(cell)
    except ValueError:
        return False
    return math.isfinite(value) and abs(value) <= FLOAT32_MAX and "_" not in cell
