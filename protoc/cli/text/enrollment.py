"""What `enroll` says that it changed."""

from typing import Any

from protoc.support.words import some


def describe_enrollment(fields: dict[str, Any]) -> list[str]:
    changes = ("added", "replaced", "dropped")
    lines = [
        f"{change.capitalize()}: {some(fields[change], 30)}" for change in changes if fields[change]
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
