"""What a format is given, and what it gives back: a table, some takes, or a whole data set."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TextIO

import numpy as np

from protoc.data import bounds
from protoc.data.dataset import Parts
from protoc.data.options import Wanted
from protoc.data.tables.rows import Table
from protoc.data.text import open_text
from protoc.support.errors import InputError

_COMMENTS = re.compile(r"(?:[\s\ufeff]++|[#%][^\r\n]*+)*+")
_OPENING_CHARACTERS = 100


@dataclass(frozen=True, eq=False)
class Content:
    """A file's bytes. It `is_alone` if it is all the data, and is not being read as takes."""

    raw: bytes
    name: str
    wanted: Wanted = field(default_factory=Wanted)
    is_alone: bool = False

    @cached_property
    def encoding(self) -> str:
        return open_text(self.raw, self.name, self.wanted.options.encoding).encoding

    def text(self) -> TextIO:
        return open_text(self.raw, self.name, self.encoding)

    @cached_property
    def opening(self) -> str:
        """The first characters after any comments, in lower case, or "" if the file is not text."""
        try:
            top = self.text().read(bounds.MAX_LINE_BYTES)
        except (InputError, UnicodeError):
            return ""
        start = comments.end() if (comments := _COMMENTS.match(top)) else 0
        return top[start : start + _OPENING_CHARACTERS].lower()

    def require_alone(self) -> None:
        if not self.is_alone:
            raise InputError(
                f"{self.name} is an .npz or a libsvm file, which is read only by itself and not as "
                "takes. Give it alone, or save it as CSV."
            )


@dataclass(frozen=True, eq=False)
class Series:
    """One take: a float32 row for each sample, and whatever else its file says of it."""

    samples: np.ndarray
    label: str | None = None
    channel_names: tuple[str, ...] | None = None
    rate_hz: float | None = None


class NotData(InputError):
    """A file that is whole, but holds no readings. In a folder it is named and passed over."""


Found = Table | list[Series] | Parts
