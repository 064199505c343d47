"""Decodes text files and reads the numbers in them."""

import codecs
import math

from protoc.errors import InputError

FLOAT32_MAX = 3.4028234e38


def decode(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content[:4096]:
        raise InputError(f"{name} is not a text file. Save the data as CSV, libsvm or .npz.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def is_number(cell: str) -> bool:
    """Whether the cell is a reading that a 32-bit float can hold."""
    try:
        value = float(cell)
    except ValueError:
        return False
    return math.isfinite(value) and abs(value) <= FLOAT32_MAX and "_" not in cell
