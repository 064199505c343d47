"""NumPy archives with `x`, `y`, or with `x_train`, `y_train`, `x_test`, `y_test`."""

import io
import zipfile
import zlib

import numpy as np

from protoc.data.dataset import Dataset
from protoc.errors import InputError


def read_npz(content: bytes, name: str, suffix: str) -> Dataset | None:
    """The arrays called x and y with this suffix, or None if there is no such x."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            keys = {key.lower(): key for key in archive.files}
            x, y = (archive[keys[k + suffix]] if k + suffix in keys else None for k in "xy")
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} is damaged, or holds Python objects. Save it again with numpy.savez, "
            "from arrays of numbers or strings."
        ) from None
    return None if x is None else Dataset.from_arrays(x, y, f"{name}, x{suffix}")
