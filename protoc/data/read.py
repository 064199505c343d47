"""The one way in for every data file. The format is told from the content, not the name."""

import gzip
import zlib
from pathlib import Path

from protoc.data.dataset import Dataset
from protoc.data.delimited import read_delimited
from protoc.data.libsvm import is_libsvm, read_libsvm
from protoc.data.log import windows_of
from protoc.data.npz import read_edgeml_npy, read_npz
from protoc.data.schema import NO_ROLES, Roles, Schema
from protoc.data.text import open_text
from protoc.errors import InputError
from protoc.files import read_bytes

_ZIP, _GZIP, _NPY = b"PK\x03\x04", b"\x1f\x8b", b"\x93NUMPY"


def read_for_training(
    path: str | Path, label: str | None = None, roles: Roles = NO_ROLES
) -> tuple[Dataset, Dataset | None]:
    """The labelled rows to learn from, and the file's own test part if it has one."""
    name, content = str(path), _content(Path(path))
    data = _read(content, name, "_train", label, roles, None)
    if roles != NO_ROLES and data.label_column is None:
        raise InputError(f"{name} has no named columns. Save it as CSV to use groups or times.")
    if data.y is None:
        raise InputError(f"{name} has no labels. Add an array y or y_train with one for each row.")
    test = read_npz(content, name, "_test") if content.startswith(_ZIP) else None
    if test:
        Schema(data.x.shape[1]).check(test.x, f"{name}, x_test")
    return data, test


def read_for_model(
    path: str | Path, schema: Schema, label: str | None = None, *, to_learn: bool = False
) -> Dataset:
    """Rows with their columns in the model's order. They need no labels.

    A file with two parts gives its test part, unless the rows are `to_learn` from. If the
    model takes windows, the file is a log of samples, and gives a row for each window.
    """
    name, part = str(path), "_train" if to_learn else "_test"
    data = _read(_content(Path(path)), name, part, label, NO_ROLES, schema.of_file)
    schema.of_file.check(data.x, name)
    return windows_of(data, schema.window, name) if schema.window else data


def _content(path: Path) -> bytes:
    content = read_bytes(path)
    try:
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged gzip file. Copy or compress it again.") from None


def _read(
    content: bytes, name: str, part: str, label: str | None, roles: Roles, schema: Schema | None
) -> Dataset:
    if content.startswith(_ZIP):
        data = read_npz(content, name, part) or read_npz(content, name, "")
        if data is None:
            raise InputError(
                f"{name} has no array called x or x{part}. Save one with "
                "numpy.savez(file, x=rows, y=labels), or export the data as CSV."
            )
        return data
    if content.startswith(_NPY):
        return read_edgeml_npy(content, name)
    text = open_text(content, name)
    if is_libsvm(text):
        return read_libsvm(text, name, schema)
    return read_delimited(text, name, label, roles, schema)
