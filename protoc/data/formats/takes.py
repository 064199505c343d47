from protoc.data.formats import Content, read_file


def read_takes(content: bytes, name: str, _: None) -> list:
    return list(read_file(Content(content, name)))
