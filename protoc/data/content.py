"""Reads one file by itself. The format is told from the content, not the name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from protoc.data import bounds
from protoc.data.dataset import Dataset
from protoc.data.formats import arff
from protoc.data.formats.archives import ZIP, is_workbook
from protoc.data.formats.delimited import split_rows
from protoc.data.formats.libsvm import is_libsvm, read_libsvm
from protoc.data.formats.npz import read_edgeml_npy, read_npz
from protoc.data.formats.xlsx import sheet_rows
from protoc.data.options import Options, Wanted
from protoc.data.tables.body import read_table
from protoc.data.tables.header import Row
from protoc.data.text import encoding_warnings, open_text
from protoc.support.errors import InputError
from protoc.support.files import is_whole_archive

NPY = b"\x93NUMPY"


class Rows(NamedTuple):
    """The rows of a table, with the `separator` and the number of `lines` of a text file."""

    rows: Iterator[Row]
    separator: str | None = None
    lines: int = 0
    warnings: tuple[str, ...] = ()


def read_alone(content: bytes, name: str, part: str, wanted: Wanted) -> Dataset:
    """A table with its own labels, or the arrays whose names end in `part`."""
    if table := rows_of(content, name, wanted.options):
        data = read_table(table.rows, name, wanted, table.separator, table.lines)
        return warned(data, list(table.warnings))
    if content.startswith(ZIP):
        return _read_arrays(content, name, part)
    if content.startswith(NPY):
        return read_edgeml_npy(content, name)
    return read_libsvm(open_text(content, name, wanted.options.encoding), name, wanted.schema)


def rows_of(content: bytes, name: str, options: Options) -> Rows | None:
    """None if the file holds arrays, or libsvm's pairs."""
    if is_workbook(content, name):
        return Rows(sheet_rows(content, name, options))
    if is_binary(content):
        return None
    text = open_text(content, name, options.encoding)
    if rows := arff.table_rows(content, name, text.encoding):
        return Rows(rows, ",")
    lines = bounds.count_lines(content, name)
    if b":" in content and is_libsvm(text):
        return None
    rows, separator, warnings = split_rows(text, name, options)
    return Rows(
        rows, separator, lines, (*encoding_warnings(text, name, options.encoding), *warnings)
    )


def has_own_form(content: bytes, name: str, options: Options) -> bool:
    """Whether the file holds arrays, or libsvm's pairs."""
    if is_binary(content):
        return not is_workbook(content, name)
    return b":" in content and is_libsvm(open_text(content, name, options.encoding))


def is_binary(content: bytes) -> bool:
    return content.startswith((ZIP, NPY))


def warned(data: Dataset, warnings: list[str]) -> Dataset:
    return replace(data, warnings=(*data.warnings, *warnings))


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{name} does not fit in the free memory. Give a part of it.") from None
    except UnicodeError:
        raise InputError(f"{name} is not in that encoding. Give another --encoding.") from None


def _read_arrays(content: bytes, name: str, part: str) -> Dataset:
    if not is_whole_archive(content):
        raise InputError(f"{name} is a damaged .npz. Copy or save it again.")
    data = read_npz(content, name, part) or read_npz(content, name, "")
    if data is None:
        raise InputError(
            f"{name} has no array called x or x{part}. Save one with "
            "numpy.savez(file, x=rows, y=labels), or export the data as CSV or .xlsx."
        )
    return data
