"""Tells the formats that hold whole takes from each other, and from everything else."""

from protoc.data import bounds
from protoc.data.formats.arff import is_arff, read_arff
from protoc.data.formats.createai import read_createai
from protoc.data.formats.edge_impulse import read_edge_impulse, refuse_cbor
from protoc.data.formats.json_text import json_values, may_be_json
from protoc.data.formats.lines import opening
from protoc.data.formats.series import NotData, Series
from protoc.data.formats.ts import is_ts, read_ts
from protoc.data.text import open_text


def read_takes(content: bytes, name: str, encoding: str | None) -> list[Series] | None:
    """At least one take, or None if the file is a table or in none of these formats."""
    refuse_cbor(content, name)
    start = opening(content, name, encoding)
    if may_be_json(start):
        return _read_json(content, name, encoding)
    if not is_ts(start) and not is_arff(start):
        return None
    bounds.check(content.count(b","), bounds.MAX_READINGS, "readings", name)
    read = read_ts if is_ts(start) else read_arff
    return read(open_text(content, name, encoding), name)


def _read_json(content: bytes, name: str, encoding: str | None) -> list[Series] | None:
    if not (values := json_values(content, name, encoding)):
        return None
    found = [read_edge_impulse(value, name) or read_createai(value, name) for value in values]
    if not all(found):
        raise NotData(
            f"{name} is JSON, but neither micro:bit CreateAI's data samples nor Edge Impulse's "
            "data acquisition format. If it holds readings, save them as CSV."
        )
    return [take for takes in found for take in takes or ()]
