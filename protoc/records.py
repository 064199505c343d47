"""Turns nested dataclasses into plain values and named arrays, and back.

Both stored formats are written this way, so neither needs pickled objects. A field that holds its
default is left out: adding a field to a class changes no existing file, and no program's hash.
"""

import dataclasses
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def flatten(record: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """A description that JSON can hold, and the arrays that it names."""
    arrays: dict[str, np.ndarray] = {}

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"array": path}
        if dataclasses.is_dataclass(value):
            fields = {
                field.name: describe(getattr(value, field.name), f"{path}.{field.name}".lstrip("."))
                for field in dataclasses.fields(value)
                if not _holds_default(value, field)
            }
            return {"kind": type(value).__name__, **fields}
        if isinstance(value, dict):
            return {"plain": {key: describe(item, f"{path}.{key}") for key, item in value.items()}}
        if isinstance(value, tuple | list):
            return [describe(item, f"{path}.{i}") for i, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return describe(record, ""), arrays


def rebuild(description: Any, arrays: Mapping[str, np.ndarray], kinds: Iterable[type]) -> Any:
    """The reverse of `flatten`. It constructs no class but those in `kinds`."""
    classes = {kind.__name__: kind for kind in kinds}

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(build, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "plain" in value:
            return {key: build(item) for key, item in value["plain"].items()}
        fields = {name: build(item) for name, item in value.items() if name != "kind"}
        return classes[value["kind"]](**fields)

    return build(description)


def checksum(record: Any) -> int:
    """32 bits that change with the numbers in a record's arrays."""
    crc = 0
    for array in flatten(record)[1].values():
        crc = zlib.crc32(np.ascontiguousarray(array, "<f8").tobytes(), crc)
    return crc


def _holds_default(record: Any, field: dataclasses.Field[Any]) -> bool:
    value = getattr(record, field.name)
    return not isinstance(value, np.ndarray) and bool(value == field.default)
