"""NumPy's files: archives of named arrays, one table with its labels in column 0, and takes."""

import io

import numpy as np

from protoc.data import bounds
from protoc.data.dataset import Dataset, Parts
from protoc.data.formats.archives import ZIP
from protoc.data.formats.content import Content, Series
from protoc.support.errors import InputError
from protoc.support.files import is_whole_archive

NPY = b"\x93NUMPY"
_DAMAGED = (
    "is damaged, or holds Python objects. Save it again with numpy.savez, from arrays of numbers "
    "or strings."
)


def read(content: Content) -> Parts | list[Series] | None:
    if content.raw.startswith(ZIP):
        content.require_alone()
        return _archive(content)
    if not content.raw.startswith(NPY):
        return None
    with bounds.if_damaged(f"{content.name} {_DAMAGED}"):
        array = np.load(io.BytesIO(content.raw), allow_pickle=False)
    return Parts(_table(array, content.name)) if content.is_alone else _takes(array, content.name)


def _archive(content: Content) -> Parts:
    name, suffix = content.name, "_train" if content.wanted.to_learn else "_test"
    if not is_whole_archive(content.raw):
        raise InputError(f"{name} is a damaged .npz. Copy or save it again.")
    data = _part(content, suffix) or _part(content, "")
    if data is None:
        raise InputError(
            f"{name} has no array called x or x{suffix}. Save one with "
            "numpy.savez(file, x=rows, y=labels), or export the data as CSV or .xlsx."
        )
    return Parts(data, None if content.wanted.schema else _part(content, "_test"))


def _part(content: Content, suffix: str) -> Dataset | None:
    """The arrays called x and y with this suffix, or None if there is no such x."""
    with (
        bounds.if_damaged(f"{content.name} {_DAMAGED}"),
        np.load(io.BytesIO(content.raw), allow_pickle=False) as archive,
    ):
        keys = {key.lower(): key for key in archive.files}
        wanted = (keys.get(letter + suffix) for letter in "xy")
        x, y = (np.asarray(archive[key]) if key else None for key in wanted)
    return None if x is None else _dataset(x, y, f"{content.name}, x{suffix}")


def _table(table: np.ndarray, name: str) -> Dataset:
    """EdgeML's layout, with the labels in the first column."""
    labels = table[:, 0] if table.ndim == 2 and table.size and table.dtype.kind in "iuf" else None
    if labels is None or (labels != labels.round()).any():
        raise InputError(
            f"{name} is not a table with a class number in its first column. "
            "Save it with numpy.savez(file, x=rows, y=labels)."
        )
    return _dataset(table[:, 1:], labels, name)


def _takes(array: np.ndarray, name: str) -> list[Series]:
    """One take as samples or as samples × channels, or several as takes × samples × channels."""
    if not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"{name} has the shape {array.shape}. Save a take with a row for each sample and a "
            "column for each channel."
        )
    return [Series(_dataset(take, None, name).x) for take in (array if array.ndim > 2 else [array])]


def _dataset(x: np.ndarray, y: np.ndarray | None, name: str) -> Dataset:
    if x.ndim and x.size:
        bounds.check_table(len(x), x.size // len(x), name)
    return Dataset.from_arrays(x, y, name)
