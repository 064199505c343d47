"""Rows and labels as the Python API takes and gives them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from protoc.data.text import folded
from protoc.errors import InputError

# What labels were before they became text, by NumPy's letter for the kind.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "i": int,
    "f": float,
    "b": {"False": False, "True": True}.__getitem__,
}
TEXT = "U"


def as_rows(x: Any, names: tuple[str, ...] | None, what: str) -> np.ndarray:
    """Float32 rows. A DataFrame's columns are picked by `names`, where both sides have names."""
    columns = list(getattr(x, "columns", ()))
    if names and columns and all(isinstance(column, str) for column in columns):
        x = x if tuple(columns) == names else x[_matching(columns, names, what)]
    try:
        return np.asarray(x, np.float32)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{what} is not a table of numbers ({error}). Give it the features alone."
        ) from None


def label_type(labels: np.ndarray) -> str:
    kind = np.array(labels.tolist()).dtype.kind.replace("u", "i")
    return kind if kind in _PARSERS else TEXT


def typed(labels: Sequence[str], kind: str) -> np.ndarray:
    """Labels in the type that they were given in. Any that were added as text stay text."""

    def parsed(label: str) -> Any:
        try:
            return _PARSERS[kind](label)
        except (ValueError, KeyError):
            return label

    values = [parsed(label) for label in labels]
    return np.array(values, object if len(set(map(type, values))) > 1 else None)


def _matching(columns: list[str], names: tuple[str, ...], what: str) -> list[str]:
    known = {folded(column): column for column in columns} | {each: each for each in columns}
    found = [known.get(name) or known.get(folded(name)) for name in names]
    if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"{what} lacks columns that the model was trained on: {', '.join(missing[:8])}. "
            "Add them, or pass an array to match columns by position."
        )
    return [column for column in found if column is not None]
