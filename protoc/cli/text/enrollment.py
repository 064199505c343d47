"""What `enroll` says that it changed."""

from typing import Any

import numpy as np

from protoc.backends.portable.size import model_bytes
from protoc.cli.text.inspection import some
from protoc.data import Dataset
from protoc.model.enroll import losses
from protoc.model.model import Model
from protoc.quantizer.arrange import smallest
from protoc.quantizer.lower import lower
from protoc.windows import Window


def enrollment_fields(before: Model, after: Model, data: Dataset) -> dict[str, Any]:
    """The accuracies are on the earlier model's sample rows of the classes that were left alone."""
    given = data.labels()
    names = np.array(before.labels)[before.sample.classes]
    untouched = np.isin(names, list(set(after.labels) - set(given))) & (before.sample.classes >= 0)

    def accuracy(model: Model) -> float | None:
        if not untouched.any():
            return None
        answers = model.scores(before.sample.x[untouched]).argmax(axis=1)
        return float(np.mean(np.array(model.labels)[answers] == names[untouched]))

    return {
        "rows": len(data),
        "labels": after.labels,
        "added": [label for label in given if label not in before.labels],
        "replaced": [label for label in given if label in before.labels],
        "dropped": [label for label in before.labels if label not in after.labels],
        "prototypes": len(after.prototypes.points),
        "has_row_numbers": after.prototypes.row_numbers is not None,
        "has_window": isinstance(after.window, Window),
        "model_bytes": model_bytes(smallest(lower(after))),
        "budget": after.limits.budget,
        "budget_before": before.limits.budget,
        "other_classes_accuracy": accuracy(after),
        "other_classes_accuracy_before": accuracy(before),
        "warnings": [*data.warnings, *losses(before, after, data)],
    }


def describe_enrollment(fields: dict[str, Any]) -> list[str]:
    changes = ("added", "replaced", "dropped")
    lines = [
        f"{change.capitalize()}: {some(fields[change])}" for change in changes if fields[change]
    ]
    if fields["has_row_numbers"]:
        lines.append(
            f"Stored {fields['rows']:,} windows, each numbered by its first row, from 0."
            if fields["has_window"]
            else f"Stored {fields['rows']:,} rows, numbered from 0."
        )
    if (accuracy := fields["other_classes_accuracy"]) is not None:
        lines.append(
            f"The other classes go from {fields['other_classes_accuracy_before']:.2%} to "
            f"{accuracy:.2%} on the rows kept with the model."
        )
    lines.append(f"{fields['prototypes']:,} prototypes, {fields['model_bytes']:,} model bytes.")
    if fields["budget"] > fields["budget_before"]:
        lines.append(
            f"The budget grows from {fields['budget_before']:,} to {fields['budget']:,} B."
        )
    return [
        *lines,
        f"Wrote {fields['output']}. Next: protoc compile {fields['output']} --board uno",
    ]
