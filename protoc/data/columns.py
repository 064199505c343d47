"""Works out whether a table has a header, and what each of its columns is."""

from dataclasses import asdict, dataclass

from protoc.data.clock import HOST_TIME, is_clock
from protoc.data.schema import LabelColumn, Roles, Schema
from protoc.data.text import is_number
from protoc.errors import InputError

# What pandas calls its index when it saves a table, and when it has read that back.
_INDEX_NAMES = ("", "unnamed: 0")
_NOT_FINITE = ("nan", "inf", "-inf")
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

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self.names[at] for at in self.features) if self.has_header else None

    @property
    def label_column(self) -> LabelColumn | None:
        if self.label is None:
            return None
        name = self.names[self.label] if self.has_header else None
        roles = Roles(**{role: self.names[at] for role, at in self.roles.items()})
        return LabelColumn(name, sum(at < self.label for at in self.features), roles)


def choose_columns(
    top: list[list[str]], file: str, label: str | None, roles: Roles, schema: Schema | None
) -> Columns:
    """`top` holds the table's first rows, and `label` and `roles` are what the options say."""
    header = [top[0][0].lstrip("#").strip(), *top[0][1:]]
    has_header = _is_header(header, top[1:], label)
    names = header if has_header else [str(at + 1) for at in range(len(header))]
    known = schema and schema.label_column
    label_at: int | None
    if label:
        label_at = _named(names, label, "--label", file)
    else:
        label_at = _find(names, known.name) if known and known.name and has_header else None
        label_at = _find(names, "label") if label_at is None else label_at

    if schema:
        aside = _remembered_roles(names, has_header, schema)
    else:
        given = {role: name for role, name in asdict(roles).items() if name}
        aside = {role: _named(names, name, _OPTIONS[role], file) for role, name in given.items()}
    if clash := next((role for role, at in aside.items() if at == label_at), None):
        raise InputError(
            f'"{names[aside[clash]]}" holds the labels of {file}. '
            f"Give {_OPTIONS[clash]} or --label another column."
        )
    spoken_for = {label_at, *aside.values()}
    spoken_for |= {_find(names, name) for name in (schema and schema.feature_names) or ()}
    free = [at for at in range(len(names)) if has_header and at not in spoken_for]
    noticed = _recognised_roles(names, top[1:], free)
    no_features = {*aside.values(), *(at for _, at in noticed)}
    aside = dict(noticed[::-1]) | aside

    wanted = schema.feature_names if schema and has_header else None
    if schema and wanted and len(set(wanted)) == len(wanted):
        features = _named_features(names, wanted, file)
        if label_at is None:
            others = (at for at in range(len(names)) if at not in (*features, *no_features))
            label_at = next((at for at in others if _holds(top[1:], at, schema.labels)), None)
        return Columns(names, has_header, features, label_at, aside)

    has_index = has_header and names[0].casefold() in _INDEX_NAMES and label_at != 0
    used = [at for at in range(has_index, len(names)) if at not in no_features]
    if used and label_at is None and not (schema and len(used) == schema.n_features):
        label_at = used[min(known.position, len(used) - 1) if known else -1]
    features = [at for at in used if at != label_at]
    if not features:
        raise InputError(
            f"{file} has no column of readings. It needs features and a label, separated by commas."
        )
    index = f"The first column of {file} has no name, so it is taken for an index and left out."
    clocks = [names[at] for role, at in noticed if role == "time" and names[at] != HOST_TIME]
    warnings = [index] * has_index
    warnings += [f'"{name}" is taken for the time, and is not learned from.' for name in clocks]
    return Columns(names, has_header, features, label_at, aside, tuple(warnings))


def _remembered_roles(names: list[str], has_header: bool, schema: Schema) -> dict[str, int]:
    """Those of the training file that this one has too."""
    known = schema.label_column
    roles = {role: name for role, name in asdict(known.roles).items() if name} if known else {}
    if not has_header and len(names) < schema.n_features + len(set(roles.values())):
        return {}
    found = {role: _find(names, name) for role, name in roles.items()}
    return {role: at for role, at in found.items() if at is not None}


def _recognised_roles(
    names: list[str], rows: list[list[str]], free: list[int]
) -> list[tuple[str, int]]:
    """The `free` columns that have a role by the look of them, the likeliest first."""
    found = [("recording", at) for at in free if names[at].casefold() == "recording"]
    for at in sorted(free, key=lambda at: names[at] == HOST_TIME):
        if is_clock(names[at], (cells[at] for cells in rows if at < len(cells))):
            found.append(("time", at))
    return found


def _is_header(first: list[str], others: list[list[str]], label: str | None) -> bool:
    """A row of data has at most one cell of text, which is its label."""
    words = {
        at: cell
        for at, cell in enumerate(first)
        if cell and not is_number(cell) and cell.casefold() not in _NOT_FINITE
    }
    if len(words) > 1:
        return True
    # pandas numbers the columns that have no name.
    numbers = [cell for cell in first if is_number(cell)]
    is_numbered = len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]
    for at, word in words.items():
        below = [cells[at] for cells in others if at < len(cells)]
        heads_numbers = bool(below) and all(map(is_number, below))
        is_named = word.casefold() in ("label", (label or "").casefold())
        return is_named or heads_numbers or (is_numbered and word not in below)
    return is_numbered


def _named(names: list[str], name: str, option: str, file: str) -> int:
    if (found := _find(names, name)) is not None:
        return found
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise InputError(f'{file} has no column "{name}". Give {option} one of: {_some(names)}.')


def _named_features(names: list[str], wanted: tuple[str, ...], file: str) -> list[int]:
    found = [_find(names, feature) for feature in wanted]
    if missing := [feature for feature, at in zip(wanted, found, strict=True) if at is None]:
        raise InputError(
            f"{file} lacks columns that the model was trained on: {_some(missing)}. "
            "Add them, or correct the header."
        )
    return [at for at in found if at is not None]


def _holds(rows: list[list[str]], at: int, labels: tuple[str, ...]) -> bool:
    return all(at < len(cells) and cells[at] in labels for cells in rows)


def _find(names: list[str], wanted: str) -> int | None:
    if wanted in names:
        return names.index(wanted)
    return next((at for at, name in enumerate(names) if name.casefold() == wanted.casefold()), None)


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
