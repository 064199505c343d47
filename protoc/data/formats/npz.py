"""NumPy's files: archives of named arrays, one table with its labels in column 0, and takes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from protoc.data import bounds
from protoc.data.dataset import Dataset
from protoc.data.formats.series import Series
from protoc.support.errors import InputError


def read_npz(content: bytes, name: str, suffix: str) -> Dataset | None:
    """The arrays called x and y with this suffix, or None if there is no such x."""
    with _explained(name), np.load(io.BytesIO(content), allow_pickle=False) as archive:
        keys = {key.lower(): key for key in archive.files}
        x, y = (_array(archive, keys.get(letter + suffix)) for letter in "xy")
    return None if x is None else _dataset(x, y, f"{name}, x{suffix}")


def read_edgeml_npy(content: bytes, name: str) -> Dataset:
    with _explained(name):
        table = np.load(io.BytesIO(content), allow_pickle=False)
    labels = table[:, 0] if table.ndim == 2 and table.size and table.dtype.kind in "iuf" else None
    if labels is None or (labels != labels.round()).any():
        raise InputError(
            f"{name} is not a table with a class number in its first column. "
            "Save it with numpy.savez(file, x=rows, y=labels)."
        )
    return _dataset(table[:, 1:], labels, name)


def read_npy_takes(content: bytes, name: str) -> list[Series]:
    """One take as samples or as samples × channels, or several as takes × samples × channels."""
    with _explained(name):
        array = np.load(io.BytesIO(content), allow_pickle=False)
    if not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(
            f"{name} has the shape {array.shape}. Save a take with a row for each sample and a "
            "column for each channel."
        )
    return [Series(_dataset(take, None, name).x) for take in (array if array.ndim > 2 else [array])]


def _array(archive: np.lib.npyio.NpzFile, key: str | None) -> np.ndarray | None:
    return None if key is None else np.asarray(archive[key])


def _dataset(x: np.ndarray, y: np.ndarray | None, name: str) -> Dataset:
    if x.ndim and x.size:
        bounds.check_table(len(x), x.size // len(x), name)
    return Dataset.from_arrays(x, y, name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception:  # A damaged header can fail in any way at all.
        raise InputError(
            f"{name} is damaged, or holds Python objects. Save it again with numpy.savez, "
            "from arrays of numbers or strings."
        ) from None
