"""Works out what each column of a table is."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from protoc.data.clock import HOST_TIME, is_clock
from protoc.data.numbers import is_numeric
from protoc.data.options import Wanted
from protoc.data.schema import LabelColumn, Roles, Schema
from protoc.data.tables.bookkeeping import (
    DATE,
    are_fractions,
    bookkeeping,
    cells_of,
    holds_labels,
    leading_bookkeeping,
    shift_warnings,
    spare_is_label,
)
from protoc.data.text import folded, trained_columns
from protoc.support.errors import InputError
from protoc.support.words import some

_LABEL_NAME = re.compile(r"(label|class|target)(\d*$|_)", re.IGNORECASE)
_OPTIONS = {"group": "--group", "recording": "--recording", "time": "--time-column"}


@dataclass(frozen=True)
class Columns:
    """`features` are in the model's order. Without a header, names are numbers from 1."""

    names: list[str]
    has_header: bool
    features: list[int]
    label: int | None
    # The column of each of the `Roles` that the table has.
    roles: dict[str, int]
    warnings: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self.names[at] for at in self.features) if self.has_header else None

    @property
    def label_column(self) -> LabelColumn:
        """Labels that are in no column count as coming after the features."""
        label = len(self.names) if self.label is None else self.label
        name = self.names[label] if self.has_header and self.label is not None else None
        roles = Roles(**{role: self.names[at] for role, at in self.roles.items()})
        position = sum(at < label for at in self.features)
        return LabelColumn(name, position, roles, tuple(filter(None, self.ignored)))


def choose_columns(top: list[list[str]], has_header: bool, file: str, wanted: Wanted) -> Columns:
    """`top` holds the table's first rows."""
    header, rows = [top[0][0].lstrip("#").strip() or top[0][0], *top[0][1:]], top[has_header:]
    names = header if has_header else [str(at + 1) for at in range(len(header))]
    schema, options = wanted.schema, wanted.options
    known = schema and schema.label_column
    may_lack = schema or wanted.has_siblings
    ignored = columns_named(names, options.ignore, "--ignore", None if may_lack else file)
    label_at = _label(names, has_header, rows, ignored, file, wanted)
    seeks_label = label_at is None and (not wanted.path_may_label or _ends_in_labels(rows, schema))

    doubts: list[str] = []
    if schema:
        aside, forgotten = _remembered(names, has_header, schema)
        has_spare = len(names) == schema.n_features + 1 and not wanted.path_may_label
        if (aside or forgotten) and not has_header and has_spare:
            [extra], is_settled = {*aside.values(), *forgotten}, ignored or wanted.label
            is_label, doubts = spare_is_label(rows, extra, file, schema)
            if is_settled or wanted.to_learn:
                is_label, doubts = True, []
            aside, forgotten = ({}, set()) if is_label else (aside, forgotten)
        aside = {role: at for role, at in aside.items() if at not in ignored}
        ignored |= forgotten
    else:
        given = {role: name for role, name in asdict(wanted.roles).items() if name}
        aside = {role: _named(names, name, _OPTIONS[role], file) for role, name in given.items()}
    if clash := next((role for role, at in aside.items() if at == label_at), None):
        raise InputError(
            f'"{names[aside[clash]]}" holds the labels of {file}. '
            f"Give {_OPTIONS[clash]} or --label another column."
        )
    ignored |= _blank_columns(top, has_header)
    needed = schema.feature_names if schema and has_header else None
    by_name = trained_columns(needed, names, file, "correct the header") if needed else None
    kept = columns_named(names, options.keep, "--keep", None if schema else file)
    spoken_for = {label_at, *aside.values(), *ignored, *kept, *(by_name or ())}
    free = [at for at in range(len(names)) if has_header and at not in spoken_for]
    noticed = _recognised_roles(names, rows, free)
    no_features = {*aside.values(), *(at for _, at in noticed), *ignored}
    aside = dict(noticed[::-1]) | aside

    if schema and by_name:
        if seeks_label:
            others = sorted(set(range(len(names))) - no_features - set(by_name))
            label_at = next((at for at in others if holds_labels(rows, at, schema.labels)), None)
        return Columns(names, has_header, by_name, label_at, aside)

    used = [at for at in range(len(names)) if at not in no_features]
    taken = {at: "the time" for role, at in noticed if role == "time" and names[at] != HOST_TIME}
    for at in sorted(set(free) - no_features):
        if kind := bookkeeping(names[at], cells_of(rows, at), at, seeks_label and at == used[-1]):
            taken[at] = kind
    if not has_header:
        may_have_labels = seeks_label or label_at is not None
        taken = leading_bookkeeping(rows, used, spoken_for, schema, may_have_labels)
        ignored |= set(taken)
    used = [at for at in used if at not in taken]
    if used and seeks_label and not (schema and len(used) == schema.n_features):
        label_at = used[min(known.position, len(used) - 1) if known else -1]
        if schema and not has_header and len(used) == schema.n_features + 1 and not wanted.to_learn:
            doubts += shift_warnings(rows, used[0], label_at, file, schema)
    features = [at for at in used if at != label_at]
    if not features:
        raise InputError(
            f"{file} has no column of readings. It needs features and a label, separated by "
            "commas, semicolons or tabs."
        )
    warnings = doubts + [
        _left_out(names[at] * has_header, at, kind, file) for at, kind in taken.items()
    ]
    warnings += [
        may_hold_labels(names[at]) for at in features if is_label_name(names[at]) and at not in kept
    ][:3]
    left_out = tuple(names[at] for at in sorted(ignored))
    return Columns(names, has_header, features, label_at, aside, tuple(warnings), left_out)


def _label(
    names: list[str],
    has_header: bool,
    rows: list[list[str]],
    ignored: set[int],
    file: str,
    wanted: Wanted,
) -> int | None:
    """The label column, if it is known by its name."""
    if wanted.label:
        return _named(names, wanted.label, "--label", file)
    known = wanted.schema and wanted.schema.label_column
    for name in (known.name if known and has_header else None, "label"):
        if name and (at := _find(names, name)) is not None and at not in ignored:
            return at
    several = [
        at
        for at, name in enumerate(names)
        if is_label_name(name) and at not in ignored and not are_fractions(cells_of(rows, at))
    ]
    if len(several) < 2 or len(names) - 1 not in several or wanted.schema:
        return None
    # Numbers beside words may be their codes, which only the whole table can show.
    worded = [at for at in several if not all(map(is_numeric, cells_of(rows, at)))]
    if len(worded) != 1:
        raise multi_label([names[at] for at in several], file)
    return worded[0]


def _ends_in_labels(rows: list[list[str]], schema: Schema | None) -> bool:
    """Whether the last column has a model's labels. Numbers could as well be a spare channel."""
    if not schema or not rows or is_numeric(rows[0][-1]):
        return False
    return holds_labels(rows, len(rows[0]) - 1, schema.labels)


def is_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.match(name))


def may_hold_labels(name: str) -> str:
    return f'"{name}" is learned from. If it holds labels, give it to --label or --ignore.'


def multi_label(names: list[str], file: str) -> InputError:
    return InputError(
        f"{file} looks multi-label or one-hot, with the columns {some(names)}, and a model "
        "gives one class. Merge them, or give one to --label and the others to --ignore."
    )


def _left_out(name: str, at: int, kind: str, file: str) -> str:
    column = f'"{name}"' if name else f"Column {at + 1} of {file}, which has no name,"
    keep = f'"{name}"' if name else at + 1
    told = f"{column} is taken for {kind}, and is not learned from."
    if kind == DATE:
        return f"{told} To give a log its rate, write plain numbers, or 2025-01-31 12:00:00.25."
    return f"{told} To use it, give --keep {keep}."


def _blank_columns(top: list[list[str]], has_header: bool) -> set[int]:
    """The empty columns that form a left margin, or a gap between named columns."""
    blank = [at for at in range(len(top[0])) if not any(any(row[at : at + 1]) for row in top)]
    return {at for count, at in enumerate(blank) if has_header or at == count}


def columns_named(
    names: list[str], given: Sequence[str], option: str, file: str | None
) -> set[int]:
    """Each item is a column, or several with commas between. With no `file`, they may be absent."""
    found = set()
    for item in given:
        for name in [item] if _find(names, item) is not None else item.split(","):
            at = _named(names, name, option, file) if file else _place(names, name)
            found |= set() if at is None else {at}
    return found


def _remembered(
    names: list[str], has_header: bool, schema: Schema
) -> tuple[dict[str, int], set[int]]:
    """The roles and the ignored columns of the training file that this one has too."""
    known = schema.label_column or LabelColumn(None, 0)
    roles = {role: name for role, name in asdict(known.roles).items() if name}
    spare = len(names) - schema.n_features
    if not has_header and spare < len({*roles.values(), *known.ignored}):
        return {}, set()
    found = {role: _find(names, name) for role, name in roles.items()}
    ignored = {at for name in known.ignored if (at := _find(names, name)) is not None}
    return {role: at for role, at in found.items() if at is not None}, ignored


def _recognised_roles(
    names: list[str], rows: list[list[str]], free: list[int]
) -> list[tuple[str, int]]:
    """The `free` columns that have a role by the look of them, the likeliest first."""
    found = [("recording", at) for at in free if names[at].casefold() == "recording"]
    for at in sorted(free, key=lambda at: names[at] == HOST_TIME):
        if is_clock(names[at], cells_of(rows, at)):
            found.append(("time", at))
    return found


def _named(names: list[str], name: str, option: str, file: str) -> int:
    if (found := _place(names, name)) is not None:
        return found
    raise InputError(f'{file} has no column "{name}". Give {option} one of: {some(names)}.')


def _place(names: list[str], name: str) -> int | None:
    """Where a column is that is given by name or by number."""
    found = _find(names, name)
    if found is None and name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    return found


def _find(names: list[str], wanted: str) -> int | None:
    if wanted in names:
        return names.index(wanted)
    return next((at for at, name in enumerate(names) if folded(name) == folded(wanted)), None)
