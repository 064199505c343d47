"""Checks for a user's own CI: that sources still match a model, and that answers stay the same."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from protoc.build import folder as folders
from protoc.build import stored
from protoc.data import read_predictions
from protoc.data.text import BLANKS
from protoc.program import Program
from protoc.support.errors import CheckFailed, InputError
from protoc.support.limits import parse_share

if TYPE_CHECKING:
    from protoc.build.simulation import Simulation

_ROWS_NAMED = 10


def check_sources(folder: Path, sources: Mapping[str, bytes], program: Program) -> None:
    """Raises CheckFailed unless `folder` holds these sources, and no others of protoc's.

    What is built from them is not compared, since it depends on the compiler and is seldom kept.
    """
    written = (folders.read_manifest(folder) or {}).get("files", ())
    leftovers = [
        path
        for path in written
        if path not in sources and path.endswith((".c", ".h", ".S")) and (folder / path).is_file()
    ]
    changed = folders.differing(folder, sources) + leftovers
    if (folder / stored.FILE_NAME).exists() and not _holds(folder / stored.FILE_NAME, program):
        changed.append(stored.FILE_NAME)
    if changed:
        fault = f"does not match the model: {', '.join(changed)} would change"
        raise CheckFailed(
            f"{folder} {fault if folder.exists() else 'does not exist'}. If these are the options "
            "that it is compiled with, run the same command without --check.",
            {"passed": False, "output": str(folder), "changed_files": changed},
        )


def check_predictions(
    result: "Simulation", expect: str | Path | None, min_accuracy: str | float | None
) -> dict[str, Any]:
    """The result's fields with the checks', or CheckFailed with them. Rows are counted from 1."""
    least = None if min_accuracy is None else parse_share(min_accuracy, "--min-accuracy", 95)
    fields = result.fields()
    fields |= {"min_accuracy": least, "changed_rows": None, "wrong_rows": None}
    labels = [result.labels[i] if 0 <= i < len(result.labels) else "" for i in result.classes]
    faults = []
    if expect is not None:
        expected = _read_labels(Path(expect), len(labels))
        changed = [row for row in range(len(labels)) if labels[row].strip(BLANKS) != expected[row]]
        fields["changed_rows"] = [row + 1 for row in changed]
        if changed:
            named = [f'row {row + 1} was "{expected[row]}", now "{labels[row]}"' for row in changed]
            faults.append(
                f"{len(changed):,} of {len(labels):,} labels differ from {expect}: "
                f"{_first(named, '; ')}. If that is intended, write the file again with -o."
            )
    if least is not None:
        if result.accuracy is None:
            raise InputError("--min-accuracy needs rows with labels. Name their column: --label.")
        fields["wrong_rows"] = (np.flatnonzero(~result.right) + 1).tolist()
        if result.accuracy < least:
            faults.append(
                f"The accuracy is {result.accuracy:.2%}, below {least:.2%}. "
                f"Wrong rows: {_first(fields['wrong_rows'], ', ')}."
            )
    fields["passed"] = not faults
    if faults:
        raise CheckFailed(" ".join(faults), fields)
    return fields


def _holds(path: Path, program: Program) -> bool:
    """By content, as the compressed bytes depend on the zlib at hand."""
    try:
        return stored.load(path).program.hash == program.hash
    except InputError:
        return False


def _read_labels(path: Path, n_rows: int) -> list[str]:
    """Labels and not indices, since retraining may renumber the classes."""
    if (labels := read_predictions(path)) is None:
        raise InputError(
            f'{path} has no "label" column. Write it with: protoc simulate BUILD DATA -o {path}'
        )
    if len(labels) != n_rows:
        raise InputError(
            f"{path} has {len(labels):,} predictions and the data has {n_rows:,} rows. "
            "Give the data that it was made from, or write it again with -o."
        )
    return labels


def _first(items: Sequence[object], separator: str) -> str:
    more = [f"and {len(items) - _ROWS_NAMED:,} more"] if len(items) > _ROWS_NAMED else []
    return separator.join([*map(str, items[:_ROWS_NAMED]), *more])
