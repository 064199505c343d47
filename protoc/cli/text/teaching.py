"""What `teach` prints, and what `compile` says about "unknown" and learning."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.table import Table

if TYPE_CHECKING:
    from protoc.teaching.teacher import Teacher

# With this many rows rejected, the share on new rows is within a fifth of the one asked for.
ENOUGH_REJECTED = 100
# Below this, teaching will disappoint.
USEFUL_REHEARSAL = 0.4


def teaching_fields(teacher: "Teacher") -> dict[str, Any]:
    return {
        "classes": [asdict(taught) for taught in teacher.classes],
        "free_slots": teacher.free_slots,
        "mismatch": teacher.is_mismatched,
        "warnings": teacher.warnings,
    }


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
            f"Learning: {_slots(learning['slots'])}, kept in "
            f"{learning['eeprom_end'] - learning['eeprom_start']:,} B of RAM on any chip but an "
            f"AVR, so a reset loses them. To keep them, define {facts['name']}_storage_read and "
            f"{facts['name']}_storage_write in your sketch."
        )
    elif learning:
        lines.append(
            f"Learning: {_slots(learning['slots'])} in the EEPROM from "
            f"{learning['eeprom_start']} to {learning['eeprom_end'] - 1}, good for about "
            f"{learning['endurance']:,} examples."
        )
    return lines


def learning_warnings(facts: dict[str, Any]) -> list[str]:
    share = facts["learning"] and facts["learning"]["rehearsal_accuracy"]
    if share is None or share >= USEFUL_REHEARSAL:
        return []
    cure = "One trained with --method protonn usually does better."
    if facts.get("method") == "protonn":
        cure = (
            "A taught class is one mean, which cannot stand for rows that are this scattered. "
            "Add a new class's rows to the data and train again instead."
        )
    return [
        f"This model learns poorly: in rehearsal, a class taught from five rows won {share:.0%} of "
        f"its own rows. {cure}"
    ]


def calibration_warnings(facts: dict[str, Any]) -> list[str]:
    """Says so if, by a manifest, `--unknown` had too little to go by."""
    share, rows = facts["unknown"] and facts["unknown"]["share"], facts["calibration_rows"]
    if not share:
        return []
    if not facts["calibration_held_out"]:
        return [
            "The model has too few rows that it did not train on, so --unknown was set on training "
            f"rows. Expect it to reject more than {100 * share:g}% of known inputs. Check that "
            "with `protoc simulate` on other rows, and lower --unknown if it does."
        ]
    if share * rows >= ENOUGH_REJECTED:
        return []
    margin = 2 * math.sqrt(share * (1 - share) / rows)
    most = min(max(share + margin, 3 / rows), 1)
    return [
        f"{rows:,} independent held-out rows are too few to set --unknown well: expect it to "
        f"reject {max(share - margin, 0):.1%} to {most:.1%} of known "
        f"inputs. It takes about {ENOUGH_REJECTED / share:,.0f}."
    ]


def _slots(count: int) -> str:
    return f"{count} slot{'s' * (count != 1)}"
