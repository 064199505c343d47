"""What `.ts` and ARFF files share: comments, then a header of `@keyword` lines, then `@data`."""

from collections.abc import Iterator

from protoc.data import bounds
from protoc.data.formats.content import Content
from protoc.support.errors import InputError

Line = tuple[int, str]  # with its number


def split_header(content: Content) -> tuple[list[tuple[int, str, str]], Iterator[Line]]:
    """Each header line as its number, its keyword in lower case and the rest; and the data."""
    name, text = content.name, content.text()
    bounds.check(content.raw.count(b","), bounds.MAX_READINGS, "readings", name)
    header: list[tuple[int, str, str]] = []
    stripped = ((number, line.strip().lstrip("\ufeff")) for number, line in enumerate(text, 1))
    lines = (pair for pair in stripped if pair[1] and pair[1][0] not in "#%")
    for number, line in lines:
        keyword, *rest = line.split(maxsplit=1)
        if keyword.lower() == "@data":
            return header, _data(lines, name)
        if not line.startswith("@"):
            raise InputError(
                f"{name}, line {number}: a line of the header must start with @. Fix the line or, "
                "if the data starts here, put a line @data above it."
            )
        header.append((number, keyword.lower(), "".join(rest)))
    raise InputError(f"{name} has no line @data, so it may be cut off. Copy or save it again.")


def _data(lines: Iterator[Line], name: str) -> Iterator[Line]:
    count = 0
    for count, line in enumerate(lines, 1):
        bounds.check(count, bounds.MAX_ROWS, "rows", name)
        yield line
    if not count:
        raise InputError(f"{name} has nothing after @data. It needs a line for each example.")
