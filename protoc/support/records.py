"""Turns nested dataclasses into plain values and named arrays, and back.

Both stored formats are written this way, so neither needs pickled objects. A field that holds its
default is left out: adding a field to a class changes no existing file, and no program's hash.
So the names of the classes and fields are part of the formats, and the defaults are too.
"""

import dataclasses
import math
import types
import typing
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from protoc.support.errors import InputError

T = TypeVar("T")
_PLAIN = bool | int | float | str | tuple[Any, ...] | dict[str, Any] | None
_hints = cache(typing.get_type_hints)


class Invalid(ValueError):
    """Says which part of a model, a program or a file is wrong."""


class Unknown(ValueError):
    """Names what only a later release can have written."""


@contextmanager
def loading(path: Path, cure: str) -> Iterator[None]:
    """Turns whatever goes wrong with a stored file's content into a message."""
    try:
        yield
    except InputError:
        raise
    except Unknown as error:
        raise InputError(
            f"{path} needs a newer protoc: this one does not know {error}. Upgrade protoc."
        ) from None
    except Exception as error:  # A foreign file can fail in any way at all.
        fault = f" ({error})" if isinstance(error, Invalid) else ", or protoc did not write it"
        raise InputError(f"{path} is damaged{fault}. {cure}") from None


def check_version(found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise Invalid("it has no format version")
    if found > newest:
        raise Unknown(f"format version {found}")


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


def rebuild(kind: type[T], description: Any, arrays: Mapping[str, np.ndarray]) -> T:
    """The reverse of `flatten`. Each field must have the type that its class declares."""

    def build(value: Any, hint: Any, path: str) -> Any:
        options = _options(hint)
        if isinstance(value, list) and tuple in options:
            hints = typing.get_args(options[tuple])
            hints = hints[:1] * len(value) if hints[-1] is ... else hints
            if len(hints) == len(value):
                return tuple(build(item, hints[i], f"{path}.{i}") for i, item in enumerate(value))
        elif isinstance(value, dict):
            if "kind" in value:
                return record(value, options, path)
            if "array" in value and np.ndarray in options:
                return _numbers(arrays.get(value["array"]), path)
            if "plain" in value and dict in options:
                items = value["plain"].items()
                return {str(key): build(item, Any, f"{path}.{key}") for key, item in items}
        elif isinstance(value, str) and Literal in options:
            if value not in typing.get_args(options[Literal]):
                raise Unknown(f'"{value}" as {path}')
            return value
        elif _is_scalar(value, options):
            return value
        raise Invalid(f"invalid {path or 'content'}")

    def record(given: dict[str, Any], options: dict[Any, Any], path: str) -> Any:
        classes = {one.__name__: one for one in options if hasattr(one, "__dataclass_fields__")}
        if not classes or not isinstance(name := given["kind"], str):
            raise Invalid(f"invalid {path or 'content'}")
        if name not in classes:
            raise Unknown(f'"{name}" as {path or "content"}')
        hints, fields = _hints(classes[name]), {}
        for field in sorted(given.keys() - {"kind"}):
            if field not in hints:
                raise Unknown(f'the field "{field}" of a {name}')
            fields[field] = build(given[field], hints[field], f"{path}.{field}".lstrip("."))
        try:
            return classes[name](**fields)
        except TypeError:
            raise Invalid(f"a {name} lacks a field") from None

    return build(description, kind, "")


def checksum(record: Any) -> int:
    """32 bits that change with the numbers in a record's arrays."""
    crc = 0
    for array in flatten(record)[1].values():
        crc = zlib.crc32(np.ascontiguousarray(array, "<f8").tobytes(), crc)
    return crc


def _options(hint: Any) -> dict[Any, Any]:
    """What a type hint allows, by class: `{tuple: tuple[int, ...], NoneType: NoneType}`."""
    hint = _PLAIN if hint is Any else hint
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    members = typing.get_args(hint) if is_union else [hint]
    return {typing.get_origin(member) or member: member for member in members}


def _is_scalar(value: Any, options: dict[Any, Any]) -> bool:
    if type(value) is int:
        return (int in options or float in options) and abs(value) < 2**63
    return type(value) in options and (type(value) is not float or math.isfinite(value))


def _numbers(array: np.ndarray | None, path: str) -> np.ndarray:
    if array is None:
        raise Invalid(f"{path} is missing")
    if array.dtype.kind in "iu":
        return array.astype(np.int64)
    if array.dtype not in (bool, np.float32, np.float64):
        raise Invalid(f"{path} holds {array.dtype}")
    return array


def _holds_default(record: Any, field: dataclasses.Field[Any]) -> bool:
    value = getattr(record, field.name)
    return not isinstance(value, np.ndarray) and bool(value == field.default)
