"""The one way in for every data file. The format is told from the content, not the name."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from protoc.data import bounds
from protoc.data.columns import Wanted
from protoc.data.dataset import Dataset
from protoc.data.formats.delimited import separator_beside, split_rows
from protoc.data.formats.libsvm import is_libsvm, read_libsvm
from protoc.data.formats.npz import read_edgeml_npy, read_npz
from protoc.data.formats.xlsx import sheet_rows
from protoc.data.labels import check_classes, check_new_classes, lookalikes, respelled
from protoc.data.log import windows_of
from protoc.data.options import Options
from protoc.data.schema import NO_ROLES, Roles, Schema
from protoc.data.table import read_table
from protoc.data.text import BLANKS, GUESSED_ENCODING, folded, open_text, unguarded
from protoc.errors import InputError
from protoc.files import is_whole_archive

_ZIP, _NPY = b"PK\x03\x04", b"\x93NUMPY"


def read_for_training(
    path: str | Path,
    label: str | None = None,
    roles: Roles = NO_ROLES,
    *,
    is_log: bool = True,
    **reading: Any,
) -> tuple[Dataset, Dataset | None]:
    """The labelled rows to learn from, and the file's own test part if it has one.

    Unless it `is_log`, a time column is passed over unread. `reading` holds any of the `Options`.
    """
    name, wanted = str(path), Wanted(label, roles, None, Options(**reading), is_log, True)
    with _explained(name):
        content = bounds.read_content(Path(path))
        data = _read(content, name, "_train", wanted)
        has_parts = content.startswith(_ZIP) and data.label_column is None
        test = read_npz(content, name, "_test") if has_parts else None
    if (roles != NO_ROLES or wanted.options.ignore) and data.label_column is None:
        raise InputError(
            f"{name} has no named columns. Save it as CSV to use groups, times or --ignore."
        )
    if data.y is None:
        raise InputError(f"{name} has no labels. Add an array y or y_train with one for each row.")
    data = _warned(data, check_classes(data, name, is_named=bool(label)))
    if test:
        schema, part = data.schema(), f"{name}, x_test"
        schema.check(test.x, part)
        test = for_model(test, schema, part, to_learn=False)
        data = _warned(data, list(test.warnings))
    return data, test


def read_for_model(
    path: str | Path,
    schema: Schema,
    label: str | None = None,
    *,
    to_learn: bool = False,
    **reading: Any,
) -> Dataset:
    """Rows with their columns in the model's order. They need no labels.

    A file with two parts gives its test part, unless the rows are `to_learn` from. If the
    model takes windows, the file is a log of samples, and gives a row for each window.
    """
    name, part = str(path), "_train" if to_learn else "_test"
    options, is_log = Options(**reading), bool(schema.window)
    wanted = Wanted(label, NO_ROLES, schema.of_file, options, is_log, to_learn)
    with _explained(name):
        data = _read(bounds.read_content(Path(path)), name, part, wanted)
    schema.of_file.check(data.x, name)
    data = for_model(data, schema, name, to_learn)
    return windows_of(data, schema.window, name) if schema.window else data


def for_model(data: Dataset, schema: Schema, name: str, to_learn: bool) -> Dataset:
    """With the model's spelling of its labels, and warnings of what is unlike its training."""
    data = respelled(data, schema.labels)
    if to_learn:
        check_new_classes(data, name)
    return _warned(data, lookalikes(data, schema.labels, name) + schema.doubts(data.x, name))


def read_predictions(path: str | Path) -> list[str] | None:
    """The labels in a file that `simulate` wrote, or None if it has no such column."""
    name = str(path)
    with _explained(name):
        content = bounds.read_content(Path(path))
        if _is_workbook(content, name):
            rows = sheet_rows(content, name, Options())
        else:
            bounds.count_lines(content, name)
            text = open_text(content, name)
            rows, _ = split_rows(text, name, Options(separator=separator_beside("label", text)))
        for _, cells in rows:
            if "label" in (header := list(map(folded, cells))):
                at = header.index("label")
                return [unguarded("".join(row[at : at + 1]).strip(BLANKS)) for _, row in rows]
    return None


def _read(content: bytes, name: str, part: str, wanted: Wanted) -> Dataset:
    if _is_workbook(content, name):
        return read_table(sheet_rows(content, name, wanted.options), name, wanted)
    if content.startswith(_ZIP):
        return _read_arrays(content, name, part)
    if content.startswith(_NPY):
        return read_edgeml_npy(content, name)
    text = open_text(content, name, wanted.options.encoding)
    lines = bounds.count_lines(content, name)
    if is_libsvm(text):
        return read_libsvm(text, name, wanted.schema)
    rows, separator = split_rows(text, name, wanted.options)
    data = read_table(rows, name, wanted, separator, lines)
    if text.encoding != GUESSED_ENCODING or wanted.options.encoding:
        return data
    guess = f"{name} is not UTF-8, and is read as Windows-1252. If it is not that, give --encoding."
    return _warned(data, [guess])


def _is_workbook(content: bytes, name: str) -> bool:
    """Any archive is refused here if it is damaged, or too large to unpack."""
    if not content.startswith(_ZIP):
        return False
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{name} is a damaged .npz or .xlsx. Copy or save it again.") from None
    is_workbook = "[Content_Types].xml" in archive.namelist()
    most = bounds.MAX_WORKBOOK_BYTES if is_workbook else bounds.MAX_BYTES
    bounds.check_archive(archive, most, name)
    return is_workbook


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


def _warned(data: Dataset, warnings: list[str]) -> Dataset:
    return replace(data, warnings=(*data.warnings, *warnings))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{name} does not fit in the free memory. Give a part of it.") from None
    except UnicodeError:
        raise InputError(f"{name} is not in that encoding. Give another --encoding.") from None
