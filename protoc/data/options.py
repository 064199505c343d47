"""What a user can say about a data file, where the file itself leaves it open."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field

from protoc.data.numbers import is_numeric
from protoc.data.schema import NO_ROLES, Gathering, Roles, Schema
from protoc.data.text import folded
from protoc.support.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}
CLASSIFY = "classify"
DECIMAL_MARKS = {"point": ".", "comma": ","}
_LATER_TASKS = ("regress", "multilabel", "anomaly")


@dataclass(frozen=True)
class Options:
    """Every function that reads a file takes these as keywords, and every command as flags."""

    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    names: str | None = None
    channels: int | None = None
    takes: bool | None = None
    task: str | None = None

    def __post_init__(self) -> None:
        for name in ("ignore", "keep"):
            given = getattr(self, name) or ()
            columns = [given] if isinstance(given, str | int) else given
            object.__setattr__(self, name, tuple(map(str, columns)))
        for name, known in (("separator", SEPARATORS), ("decimal", DECIMAL_MARKS)):
            given = getattr(self, name)
            if given not in (None, *known, *known.values()):
                raise InputError(f'--{name} cannot be "{given}". Give one of: {", ".join(known)}.')
            object.__setattr__(self, name, known.get(given, given))
        if self.skip_lines is not None and self.skip_lines < 0:
            raise InputError(f"--skip-lines cannot be {self.skip_lines}. Give 0 or more.")
        if self.channels is not None and self.channels < 1:
            raise InputError(f"--channels cannot be {self.channels}. Give 1 or more.")
        if self.task not in (None, CLASSIFY):
            fault = "is not available yet" if self.task in _LATER_TASKS else "means nothing"
            raise InputError(
                f"--task {self.task} {fault}: a model can only give a class. Sort the values into "
                "a few classes or, if they are classes already, give --task classify."
            )
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f'--encoding cannot be "{self.encoding}". Give one such as cp1251 or shift_jis.'
            ) from None


@dataclass(frozen=True)
class Wanted:
    """What the user has said about a file, and what the model that it is for expects of it.

    Times are read only if it `is_log`, and labels may be empty unless it is `to_learn` from.
    A model of takes `needs_takes`. If a file's `path_may_label` it, only a column that is named as
    such holds labels. A file that `has_siblings` may lack a column that is to be ignored.
    """

    label: str | None = None
    roles: Roles = NO_ROLES
    schema: Schema | None = None
    options: Options = field(default_factory=Options)
    is_log: bool = False
    to_learn: bool = False
    needs_takes: bool = False
    path_may_label: bool = False
    has_siblings: bool = False

    @property
    def remembered(self) -> Gathering:
        """How the model's training data was gathered."""
        column = self.schema and self.schema.label_column
        return (column and column.gathering) or Gathering()

    @property
    def channels(self) -> int | None:
        return self.options.channels or self.remembered.channels

    @property
    def names(self) -> set[str]:
        """The names that would show a row to be the header, without case or spaces."""
        features = (self.schema and self.schema.feature_names) or ()
        names = ("label", self.label or "label", *features)
        return {folded(name) for name in names if name and not is_numeric(name)}
