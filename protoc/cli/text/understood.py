"""What `train` and `tune` first say of their data, so that a misreading shows at once."""

from collections import Counter
from typing import Any

import numpy as np

from protoc.data import Dataset
from protoc.data.log import labelled_runs, timing_of
from protoc.support.words import counted, some

_NAMED = 12


def report_data(
    data: Dataset, is_log: bool, rate_hz: float | None
) -> tuple[dict[str, Any], list[str]]:
    """`data` is as it was read. Unless it holds takes or `is_log`, each row is an example."""
    assert data.y is not None
    origin, width = data.origin, data.x.shape[1]
    has_takes = bool(origin and origin.hold_takes)
    runs = labelled_runs(data) if has_takes else None
    counts = Counter((data.y if runs is None else data.y[runs[:, 0]]).tolist())
    unit = "take" if has_takes else "sample" if is_log else "row"
    column = "channel" if has_takes or is_log else "feature"
    fields: dict[str, Any] = {
        "files": len(origin.files) if origin else 1,
        "unit": unit,
        "classes": {label: counts[label] for label in data.labels()},
        "columns": data.feature_names,
        "n_columns": width,
        "take_lengths": None,
        "rate_hz": (rate_hz or timing_of(data, "").rate_hz) if column == "channel" else None,
        "groups": None if data.groups is None else len(np.unique(data.groups)),
    }
    classes = [f"{label} ({count:,})" for label, count in fields["classes"].items()]
    lines = [
        f"Read {counted(counts.total(), unit)} from {counted(fields['files'], 'file')}, in "
        f"{counted(len(counts), 'class', 'classes')}: {some(classes, _NAMED)}."
    ]
    if runs is not None:
        least, usual, most = np.quantile(np.diff(runs), [0, 0.5, 1], method="lower").tolist()
        fields["take_lengths"] = {"least": least, "usual": usual, "most": most}
        lengths = f"{least:,} to {most:,} samples, usually {usual:,}" if most > least else None
        lines.append(f"A take has {lengths or counted(most, 'sample')}.")
    names = f": {some(data.feature_names, _NAMED)}" if data.feature_names else ""
    rate = f"at {fields['rate_hz']:g} Hz" if fields["rate_hz"] else "at an unknown rate"
    lines.append(f"{counted(width, column)}{f' {rate}' * (column == 'channel')}{names}.")
    if fields["groups"]:
        lines.append(f"They come from {counted(fields['groups'], 'group')}.")
    return fields, [lines[0], " ".join(lines[1:])]
