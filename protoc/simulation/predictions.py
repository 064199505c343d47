"""predictions.csv: the answers that `simulate` saves, and later compares with."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from protoc.data import read_predictions
from protoc.data.text import guarded
from protoc.support.errors import InputError
from protoc.support.files import write_atomically


def write_columns(path: Path, columns: Mapping[str, list[Any]]) -> None:
    """Write a CSV file in which a spreadsheet finds no formula to run."""
    texts = {cell for column in columns.values() for cell in column if isinstance(cell, str)}
    safe = {text: guarded(text) for text in texts}
    # In some countries a spreadsheet splits at these, and could find a formula behind one.
    may_split = any(mark in text for text in texts for mark in ";\t")
    content = io.StringIO()
    writer = csv.writer(
        content, quoting=csv.QUOTE_ALL if may_split else csv.QUOTE_MINIMAL, lineterminator="\n"
    )
    writer.writerow(columns)
    writer.writerows(map(safe.get, row, row) for row in zip(*columns.values(), strict=True))
    write_atomically(path, content.getvalue().encode(errors="replace"))


def read_labels(path: Path, n_rows: int) -> list[str]:
    """The saved labels. The indices are not compared, since retraining may renumber the classes."""
    if (labels := read_predictions(path)) is None:
        raise InputError(
            f'{path} has no "label" column. Write it with: protoc simulate BUILD DATA -o {path}'
        )
    if len(labels) != n_rows:
        raise InputError(
            f"{path} has {len(labels):,} predictions and the data has {n_rows:,} rows. "
            "Give the data that it was made from, or write it again with -o."
        )
    return labels
