"""Works out whether a table has a header, and which columns are features and labels."""

from dataclasses import dataclass

from protoc.data.schema import LabelColumn, Schema
from protoc.data.text import is_number
from protoc.errors import InputError

# What pandas calls its index when it saves a table, and when it has read that back.
_INDEX_NAMES = ("", "unnamed: 0")
_NOT_FINITE = ("nan", "inf", "-inf")


@dataclass(frozen=True)
class Columns:
    """`features` are in the model's order. Without a header, names are numbers from 1."""

    names: list[str]
    has_header: bool
    features: list[int]
    label: int | None
    warnings: tuple[str, ...] = ()

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return tuple(self.names[at] for at in self.features) if self.has_header else None

    @property
    def label_column(self) -> LabelColumn | None:
        if self.label is None:
            return None
        name = self.names[self.label] if self.has_header else None
        return LabelColumn(name, sum(at < self.label for at in self.features))


def choose_columns(
    top: list[list[str]], file: str, label: str | None, schema: Schema | None
) -> Columns:
    """`top` holds the table's first rows, and `label` is what --label says."""
    header = [top[0][0].lstrip("#").strip(), *top[0][1:]]
    has_header = _is_header(header, top[1:], label)
    names = header if has_header else [str(at + 1) for at in range(len(header))]
    known = schema and schema.label_column
    label_at: int | None
    if label:
        label_at = _named_label(names, label, file)
    else:
        label_at = _find(names, known.name) if known and known.name and has_header else None
        label_at = _find(names, "label") if label_at is None else label_at

    wanted = schema.feature_names if schema and has_header else None
    if schema and wanted and len(set(wanted)) == len(wanted):
        features = _named_features(names, wanted, file)
        if label_at is None:
            others = (at for at in range(len(names)) if at not in features)
            label_at = next((at for at in others if _holds(top[1:], at, schema.labels)), None)
        return Columns(names, has_header, features, label_at)

    has_index = has_header and names[0].casefold() in _INDEX_NAMES and label_at != 0
    used = list(range(has_index, len(names)))
    if label_at is None and not (schema and len(used) == schema.n_features):
        label_at = used[min(known.position, len(used) - 1) if known else -1]
    features = [at for at in used if at != label_at]
    if not features:
        raise InputError(
            f"{file} has only one column. It needs features and a label, separated by commas."
        )
    warning = f"The first column of {file} has no name, so it is taken for an index and left out."
    return Columns(names, has_header, features, label_at, (warning,) * has_index)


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


def _named_label(names: list[str], label: str, file: str) -> int:
    if (found := _find(names, label)) is not None:
        return found
    if label.isdecimal() and 1 <= int(label) <= len(names):
        return int(label) - 1
    raise InputError(f'{file} has no column "{label}". Give --label one of: {_some(names)}.')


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
