"""What `teach` prints."""

from pathlib import Path

from rich.console import RenderableType

from protoc.cli.text.tables import table
from protoc.teaching.teacher import Teacher


def describe_teaching(teacher: Teacher, backup: Path | None) -> list[RenderableType]:
    rows = [
        (one.label, "adapted" if one.built_in else "new", one.index, one.examples, one.rows_kept)
        for one in teacher.classes
    ]
    listed = table(("Label", "Kind"), ("Index", "Examples learned", "Rows kept"), rows)
    lines: list[RenderableType] = [listed if rows else "No class has been taught."]
    lines.append(f"Free slots: {teacher.free_slots}.")
    return lines + [f"Wrote {backup}."] * bool(backup)
