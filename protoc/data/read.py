"""The one way in for all data: a file, several of them, a folder or an archive."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from protoc.data import bounds, memory
from protoc.data.dataset import Dataset
from protoc.data.formats import delimited, xlsx
from protoc.data.formats.content import Content
from protoc.data.labels import checks
from protoc.data.labels.codes import label_codes, without
from protoc.data.log.cutting import as_pushed, takes_of, windows_of
from protoc.data.options import CLASSIFY, Options, Wanted
from protoc.data.schema import NO_ROLES, Roles, Schema
from protoc.data.sources.gathering import gather
from protoc.data.sources.listing import Sources, name_of
from protoc.data.text import BLANKS, folded, unguarded
from protoc.support.errors import InputError
from protoc.windows import Takes


def read_for_training(
    path: Sources,
    label: str | None = None,
    roles: Roles = NO_ROLES,
    *,
    is_log: bool = True,
    **reading: Any,
) -> tuple[Dataset, Dataset | None]:
    """The labelled rows to learn from, and the data's own test part if it has one.

    Unless it `is_log` or holds takes, a time column is passed over. `reading` holds any of the
    `Options`.
    """
    name, wanted = name_of(path), Wanted(label, roles, None, Options(**reading), is_log, True)
    with bounds.reading(name):
        data, test = gather(path, wanted)
    if (roles != NO_ROLES or wanted.options.ignore) and data.label_column is None:
        raise InputError(
            f"{name} has no named columns. Save it as CSV to use groups, times or --ignore."
        )
    if data.y is None and data.origin:
        raise InputError(
            f"{name} has no labels. Give a file or a folder for each class, named after it, or "
            "name the labels' column with --label."
        )
    if data.y is None:
        raise InputError(f"{name} has no labels. Add an array y or y_train with one for each row.")
    codes = label_codes(data, name, wanted)
    data = without(data, codes)
    data = data.warned(*checks.check_classes(data, name, wanted))
    if test:
        schema = data.schema()
        part = f"the test part of {name}" if test.origin else f"{name}, x_test"
        test = without(test, codes)
        schema.check(test.x, part)
        test = for_model(test, schema, part, to_learn=False)
        data = data.warned(*(one for one in test.warnings if one not in data.warnings))
    return data, test


def read_for_model(
    path: Sources,
    schema: Schema,
    label: str | None = None,
    *,
    to_learn: bool = False,
    as_stream: bool = False,
    **reading: Any,
) -> Dataset:
    """Rows with their columns in the model's order. They need no labels.

    Data with two parts gives its test part, unless the rows are `to_learn` from. If the
    model takes a stream, the data is a log of samples, and gives a row for each window or take.
    `as_stream`, those are the ones that a chip would find, if each file were pushed to it.
    """
    options, is_log = Options(**reading), bool(schema.window)
    wanted = Wanted(label, NO_ROLES, schema.of_file, options, is_log, to_learn, schema.is_for_takes)
    if memory.is_in_memory(path):
        name, data = memory.NAME, memory.from_memory(path, schema, label)
    else:
        with bounds.reading(name := name_of(path)):
            data, _ = gather(path, wanted)
    schema.of_file.check(data.x, name)
    data = for_model(data, schema, name, to_learn, options.task == CLASSIFY)
    if schema.window and as_stream:
        return as_pushed(data, schema.window, name)
    if isinstance(schema.window, Takes):
        return takes_of(data, schema.window, name, to_learn)
    return windows_of(data, schema.window, name) if schema.window else data


def takes_to_learn(given: Any, y: Any, schema: Schema) -> Dataset:
    """A row for each of a caller's takes, as `read_for_model` gives for those in files."""
    assert isinstance(schema.window, Takes)
    log = for_model(memory.log_of(schema.takes(given), y), schema, "the takes", to_learn=True)
    return takes_of(log, schema.window, "the takes", to_learn=True)


def for_model(
    data: Dataset, schema: Schema, name: str, to_learn: bool, are_classes: bool = False
) -> Dataset:
    """Spells the labels as the model does, and warns of whatever is unlike its training."""
    data = checks.respelled(data, schema.labels)
    if to_learn:
        checks.check_new_classes(data, name, are_classes)
    elif schema.is_untaught:
        data = data.warned(*checks.unseen_labels(data, schema.labels, name))
    data = data.warned(*checks.lookalikes(data, schema.labels, name))
    return data.warned(*schema.doubts(data.x, name))


def read_predictions(path: str | Path) -> list[str] | None:
    """The labels in a file that `simulate` wrote, or None if it has no such column."""
    name = str(path)
    with bounds.reading(name):
        content = Content(bounds.read_content(Path(path)), name)
        if not (table := xlsx.read(content)):
            options = Options(separator=delimited.separator_beside("label", content.text()))
            table = delimited.read(replace(content, wanted=Wanted(options=options)))
        rows = table.rows
        for _, cells in rows:
            if "label" in (header := list(map(folded, cells))):
                at = header.index("label")
                return [unguarded("".join(row[at : at + 1]).strip(BLANKS)) for _, row in rows]
    return None
