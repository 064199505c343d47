"""What `teach` prints, and what `compile` says about "unknown" and learning."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.table import Table

from protoc.support.words import counted

if TYPE_CHECKING:
    from protoc.teaching.teacher import Teacher


def describe_teaching(teacher: "Teacher", backup: Path | None) -> list[RenderableType]:
    table = Table("Label", "Kind", box=None, pad_edge=False)
    for heading in ("Index", "Examples learned", "Rows kept"):
        table.add_column(heading, justify="right")
    for taught in teacher.classes:
        figures = ("" if taught.index is None else taught.index, taught.examples, taught.rows_kept)
        table.add_row(taught.label, "adapted" if taught.built_in else "new", *map(str, figures))
    lines: list[RenderableType] = [table if teacher.classes else "No class has been taught."]
    lines.append(f"Free slots: {teacher.free_slots}.")
    return lines + [f"Wrote {backup}."] * bool(backup)


def describe_decision(facts: dict[str, Any]) -> list[str]:
    """From the fields of a manifest."""
    lines = []
    if not facts["calibration_held_out"]:
        lines.append(
            "Confidence: set on training rows, so expect it to be too high."
            if facts["calibration_rows"]
            else "Confidence: not calibrated, for want of rows."
        )
    if unknown := facts["unknown"]:
        rows = "held-out" if facts["calibration_held_out"] else "training"
        lines.append(
            f"Unknown: set to reject {100 * unknown['share']:g}% of known inputs, on "
            f"{facts['calibration_rows']:,} {rows} rows."
        )
    if (learning := facts["learning"]) and facts["flash_bytes"] is None:  # The chip is not known.
        lines.append(
            f"Learning: {counted(learning['slots'], 'slot')}, kept in "
            f"{learning['eeprom_end'] - learning['eeprom_start']:,} B of RAM on any chip but an "
            f"AVR, so a reset loses them. To keep them, define {facts['name']}_storage_read and "
            f"{facts['name']}_storage_write in your sketch."
        )
    elif learning:
        lines.append(
            f"Learning: {counted(learning['slots'], 'slot')} in the EEPROM from "
            f"{learning['eeprom_start']} to {learning['eeprom_end'] - 1}, good for about "
            f"{learning['endurance']:,} examples."
        )
    return lines
