from protoc.data.formats import read_file
from protoc.data.formats.content import Content


def read_takes(content: bytes, name: str, _: None) -> list:
    found = read_file(Content(content, name))
    return found if isinstance(found, list) else []
