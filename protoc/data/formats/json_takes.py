"""Parses JSON files of takes. Each app that writes them has a module of its own."""

import json
import re
from typing import Any

from protoc.data import bounds
from protoc.data.formats.content import Content, NotData, Series
from protoc.data.formats.createai import read_createai
from protoc.data.formats.edge_impulse import read_edge_impulse, refuse_cbor
from protoc.support.errors import InputError

# Parsed, it takes ten times the memory or more.
MAX_JSON_BYTES = 256 * bounds.MB
# A table's header or title may start with a bracket too, as in "[ms],[g]".
_SURELY_JSON = re.compile(r'\s*+(\{\s*+("|\Z)|\[\s*+([\[{]|\Z))')
_NO_SPACE = re.compile(r"\S")


def read(content: Content) -> list[Series] | None:
    name = content.name
    refuse_cbor(content.raw, name)
    if not content.opening.startswith(("{", "[")) or not (values := json_values(content)):
        return None
    found = [read_edge_impulse(value, name) or read_createai(value, name) for value in values]
    if not all(found):
        raise NotData(
            f"{name} is JSON, but neither micro:bit CreateAI's data samples nor Edge Impulse's "
            "data acquisition format. If it holds readings, save them as CSV."
        )
    return [take for takes in found for take in takes or ()]


def json_values(content: Content) -> list[Any] | None:
    """The file's one value, or those of its lines. None if it only starts as JSON does."""
    name, text = content.name, content.text().read(MAX_JSON_BYTES).lstrip("\ufeff")
    decoder, values, at = json.JSONDecoder(), [], 0
    while start := _NO_SPACE.search(text, at):
        at = start.start()
        is_sure = bool(_SURELY_JSON.match(text, at))
        if is_sure:
            bounds.check(len(content.raw), MAX_JSON_BYTES, "bytes of JSON", name)
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if not is_sure:
                return None
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: the JSON is broken or cut "
                "off. Copy or export the file again."
            ) from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{name} is JSON that is nested too deeply, or has a number of thousands of "
                "digits. Check that it is the right file."
            ) from None
        if not isinstance(value, list | dict):
            return None
        values.append(value)
    return values
