"""JSON files of takes. Each app that writes them has a module of its own."""

from protoc.data.formats.content import Content, NotData, Series
from protoc.data.formats.createai import read_createai
from protoc.data.formats.edge_impulse import read_edge_impulse, refuse_cbor
from protoc.data.formats.json_text import json_values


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
