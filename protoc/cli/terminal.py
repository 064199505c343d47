"""Keeps labels, names and paths from steering the terminal that shows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType
    from rich.segment import Segment

# Control characters but for tab and newline, overrides of direction, and a path's undecoded bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def inert(part: "RenderableType") -> "RenderableType":
    return visible(part) if isinstance(part, str) else _Inert(part)


@dataclass
class _Inert:
    part: "RenderableType"

    def __rich_console__(
        self, console: "Console", options: "ConsoleOptions"
    ) -> Iterator["Segment"]:
        for segment in console.render(self.part, options):
            yield segment._replace(text=visible(segment.text))
