"""Tells an index from the labels by their cells, where no header names them."""

from protoc.data.schema import Schema
from protoc.data.tables.bookkeeping import are_fractions, unnamed_bookkeeping
from protoc.data.text import meaning
from protoc.support.errors import InputError


def leading_bookkeeping(
    rows: list[list[str]],
    used: list[int],
    spoken_for: set[int | None],
    schema: Schema | None,
    may_have_labels: bool,
) -> dict[int, str]:
    """With no header, only columns before the readings are taken, and only if enough are left."""
    spare = len(used) - (schema.n_features if schema else 1 + may_have_labels)
    if schema and may_have_labels and spare > 0:  # One of the spare columns may hold labels.
        known = schema.label_column
        at = used[known.position - schema.n_features - 1 if known else -1]
        spare -= holds_labels(rows, at, schema.labels)
    taken = {}
    for at in used[: max(spare, 0)]:
        kind = unnamed_bookkeeping(cells_of(rows, at))
        if at in spoken_for or not kind:
            break
        taken[at] = kind
    return taken


def spare_is_label(
    rows: list[list[str]], at: int, file: str, schema: Schema
) -> tuple[bool, list[str]]:
    """Whether a lone spare column holds the labels, or is the one that training left out `at`."""
    assert schema.label_column
    label_at = schema.label_column.position
    is_extra = bool(unnamed_bookkeeping(cells_of(rows, at)))
    is_labelled = holds_labels(rows, label_at, schema.labels)
    if is_labelled != is_extra:
        return is_labelled, []
    choices = [
        f"column {at + 1} is left out, as in training",
        f"column {label_at + 1} holds labels",
    ]
    cure = f"--ignore {at + 1}" if is_labelled else f"--label {label_at + 1}"
    return is_labelled, [
        f"{file} has no header, and one column more than the model reads. It is taken that "
        f"{choices[is_labelled]}. If instead {choices[not is_labelled]}, give {cure}."
    ]


def shift_warnings(
    rows: list[list[str]], first: int, label_at: int, file: str, schema: Schema
) -> list[str]:
    """An index and no labels is as wide as labels and no index, and would shift every reading."""
    cure = f"If column {first + 1} is an index and there are no labels, give --ignore {first + 1}."
    if not holds_labels(rows, label_at, schema.labels) and are_fractions(cells_of(rows, label_at)):
        raise InputError(
            f"{file} has no header, and one column more than the model reads, but column "
            f"{label_at + 1} does not hold its labels. {cure} Or name theirs with --label."
        )
    is_counter = first != label_at and unnamed_bookkeeping(cells_of(rows, first))
    return [f"Column {first + 1} of {file} counts the rows, and is a reading. {cure}"] * bool(
        is_counter
    )


def holds_labels(rows: list[list[str]], at: int, labels: tuple[str, ...]) -> bool:
    """Whether most cells are a model's labels. The rest may be classes that it lacks."""
    known = set(map(meaning, labels))
    return sum(meaning(cell) in known for cell in cells_of(rows, at)) > len(rows) / 2


def cells_of(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]
