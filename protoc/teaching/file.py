"""taught.json: the rows that each class was taught from.

The file is not in the manifest, so `compile` leaves it alone. A backup is the same file with the
board's records added.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from protoc.device.eeprom import Record
from protoc.support.files import read_bytes, write_atomically
from protoc.support.precision import narrowed
from protoc.support.records import Invalid, Unknown, check_version, loading

FORMAT = "protoc lessons"
VERSION = 1
Columns = tuple[str, ...] | None


@dataclass
class Lesson:
    """`slot` is a new class's index less MODEL_N_CLASSES, and None for a built-in one.

    Each of the `rows` is a table of raw samples by columns: one sample, a window or a take.
    """

    slot: int | None
    rows: list[list[list[float]]] = field(default_factory=list)


def write(
    path: Path, by_label: dict[str, Lesson], columns: Columns, records: Sequence[Record]
) -> None:
    content = {
        "format": FORMAT,
        "version": VERSION,
        "columns": columns,
        "classes": [{"label": label, **vars(lesson)} for label, lesson in by_label.items()],
        "records": [record.to_bytes().hex() for record in records],
    }
    write_atomically(path, (json.dumps(content) + "\n").encode())


def read(path: Path) -> tuple[dict[str, Lesson], Columns, list[Record]]:
    text = read_bytes(path)
    with loading(path, "Move it away, or put a backup in its place."):
        content = json.loads(text)
        if content["format"] != FORMAT:
            raise ValueError("another format")
        check_version(content.get("version"), VERSION)
        _check_fields(content, "format", "version", "columns", "classes", "records")
        names = None if content["columns"] is None else tuple(_list(content["columns"], str))
        classes = _list(content["classes"], dict)
        by_label = dict(_lesson(entry, names) for entry in classes)
        if len(by_label) < len(classes):
            raise Invalid("a label is there twice")
        records = [Record.from_bytes(bytes.fromhex(one)) for one in _list(content["records"], str)]
    return by_label, names, records


def _lesson(entry: dict[str, Any], columns: Columns) -> tuple[str, Lesson]:
    _check_fields(entry, "label", "slot", "rows")
    label, slot, rows = entry["label"], entry["slot"], _list(entry["rows"], list)
    if not isinstance(label, str) or not (slot is None or (type(slot) is int and slot >= 0)):
        raise Invalid("invalid label or slot")
    tables = [np.array(row) for row in rows]
    widths = {table.shape[-1] for table in tables} | ({len(columns)} if columns else set())
    if len(widths) > 1 or not all(map(_is_table, tables)):
        raise Invalid(f'the rows of "{label}" are not tables of finite numbers, one for a column')
    return label, Lesson(slot, [narrowed(table).tolist() for table in tables])


def _is_table(table: np.ndarray) -> bool:
    is_numbers = table.ndim == 2 and table.size > 0 and table.dtype.kind in "if"
    return is_numbers and bool(np.abs(table).max() <= np.finfo(np.float32).max)


def _check_fields(entry: dict[str, Any], *known: str) -> None:
    """The file is written back, which would lose a field that is not known."""
    if others := entry.keys() - known:
        raise Unknown(f'the field "{min(others)}"')


def _list(value: Any, kind: type) -> list[Any]:
    if not isinstance(value, list) or not all(isinstance(item, kind) for item in value):
        raise ValueError("no such list")
    return value
