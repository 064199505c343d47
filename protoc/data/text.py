"""Decodes text files, and compares and guards the text in them."""

import codecs
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import TextIO

from protoc.errors import InputError

FLOAT32_MAX = 3.4028234e38
BLANKS = " \t\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH SPACE}\ufeff"
GUESSED_ENCODING = "cp1252"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# A spreadsheet takes +x for a formula, but neither -1 nor a sign alone.
_FORMULA = re.compile(r"'*\s*(?:[=@]|[-+](?!(?:\d*[.,]?\d+(?:[eE][-+]?\d+)?)?$))")


def open_text(content: bytes, name: str, encoding: str | None = None) -> TextIO:
    """Decodes as it is read, so that a large file is never in memory twice."""
    errors = "strict" if encoding else "replace"
    encoding = encoding or _encoding(content, name)
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors, newline="")


def encoding_warnings(text: TextIO, name: str, given: str | None) -> list[str]:
    guess = f"{name} is not UTF-8, and is read as Windows-1252. If it is not that, give --encoding."
    return [guess] if text.encoding == GUESSED_ENCODING and not given else []


def _encoding(content: bytes, name: str) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    if (at := content.find(b"\0", 0, 4096)) >= 0:
        raise InputError(
            f"{name} is not a text file: line {len(content[: at + 1].splitlines())} has a NUL "
            "byte. Save it as CSV, .xlsx, libsvm or .npz or, if it is UTF-16, give --encoding "
            f"utf-16-{'le' if at % 2 else 'be'}."
        )
    try:
        if not content.isascii():
            content.decode("utf-8")
    except UnicodeDecodeError:
        return GUESSED_ENCODING
    return "utf-8-sig"


def is_number(cell: str) -> bool:
    """Whether the cell is a reading that a 32-bit float can hold."""
    try:
        value = float(cell)
    except ValueError:
        return False
    return math.isfinite(value) and abs(value) <= FLOAT32_MAX and "_" not in cell


def meaning(label: str) -> str:
    """007 and 1.10 may be codes, so only a point or an exponent on a whole number is dropped."""
    if not is_number(pointed := label.replace(",", ".")):
        return composed(label)
    is_padded = re.search("[.eE]", pointed) and float(pointed).is_integer()
    return str(int(float(pointed))) if is_padded else pointed


def folded(name: str) -> str:
    """What is left of a name without its case, its spaces and the way its accents are stored."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def composed(text: str) -> str:
    """With each accent stored as part of its letter, as macOS may not store it."""
    return unicodedata.normalize("NFC", text)


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Where each is among `names`, by the closest spelling. Repeats are taken in their order."""
    left = dict(enumerate(names))
    found: list[int | None] = [None] * len(wanted)
    for spelling in (str, folded, lambda name: folded(name).replace("_", "")):
        places: dict[str, list[int]] = {}
        for at, name in left.items():
            places.setdefault(spelling(name), []).append(at)
        for index, name in enumerate(wanted):
            if found[index] is None and (free := places.get(spelling(name))):
                del left[free[0]]
                found[index] = free.pop(0)
    return found


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def some(names: Sequence[str], most: int = 8) -> str:
    """The first few, for a message."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def guarded(cell: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
