"""What `flash`, `verify`, `boards` and `doctor` print, for people and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.table import Table

from protoc.boards import Board
from protoc.device.doctor import Finding
from protoc.device.verify import Mismatch, Verification


def verification_fields(result: Verification) -> dict[str, Any]:
    mismatch = result.first_mismatch
    fields = {
        "board": result.board.name,
        "port": result.port,
        "virtual": result.is_virtual,
        "passed": result.passed,
        "rows": result.n_rows,
        "matches": result.n_matches,
        "mismatches": result.n_rows - result.n_matches,
        "integer_rows": result.n_integer_rows,
        "samples": result.n_samples,
        "first_mismatch": asdict(mismatch) if mismatch else None,
        "accuracy": result.accuracy,
        "held_out": result.held_out,
        "cycles_mean": result.cycles_mean,
        "cycles_max": result.cycles_max,
        "ms_mean": _milliseconds(result.cycles_mean, result.board),
        "ms_max": _milliseconds(result.cycles_max, result.board),
        "repeats": result.n_repeats,
        "restarts": result.n_restarts,
        "learned_classes": result.n_learned,
        "warnings": result.warnings,
    }
    return fields | ({"error": describe_mismatch(mismatch)} if mismatch else {})


def describe_verification(result: Verification) -> list[str]:
    title = result.board.title
    place = f"a simulated {title}" if result.is_virtual else f"the {title} on {result.port}"
    lines = [
        f"{'Verified' if result.passed else 'FAILED'} on {place}: {result.n_matches:,} of "
        f"{result.n_rows:,} rows match the simulator in the label and every score."
    ]
    if result.n_samples is not None:
        logged = f"the log's {result.n_samples:,} samples, and " * bool(result.n_samples)
        lines.append(
            f"Each row is a window. Pushed sample by sample: {logged}noisy, constant, saturated "
            "and alternating signals."
        )
    if result.first_mismatch:
        lines.append(describe_mismatch(result.first_mismatch))
    if result.n_learned:
        lines.append(f"Classes that the board has learned, all of them used: {result.n_learned}.")
    if result.accuracy is not None:
        caveat = "" if result.held_out else ", on training rows: expect less on new data"
        lines.append(f"Accuracy: {result.accuracy:.2%}{caveat}.")
    if result.cycles_mean is not None:
        mean, most = (
            _milliseconds(c, result.board) for c in (result.cycles_mean, result.cycles_max)
        )
        lines.append(
            f"Time per prediction, by the chip's timer: {mean:.2f} ms on average "
            f"({result.cycles_mean:,.0f} cycles), {most:.2f} ms at most."
        )
    if result.n_restarts:
        lines.append(f"Board restarts that were overcome: {result.n_restarts:,}.")
    if result.n_repeats:
        lines.append(f"Requests that had to be sent again: {result.n_repeats:,}.")
    return lines


def describe_mismatch(mismatch: Mismatch) -> str:
    simulator, board = (
        "absent" if value is None else value for value in (mismatch.simulator, mismatch.board)
    )
    place = f"Row {mismatch.row}" if mismatch.row else "A made-up signal"
    return (
        f"{place} first differs at the stage {mismatch.stage}: {mismatch.what} is "
        f"{board} on the board and {simulator} in the simulator. If the generated sources were "
        "edited, compile again; if not, please report this as a bug in protoc."
    )


def board_fields(board: Board) -> dict[str, Any]:
    limits = ("clock_hz", "flash_bytes", "ram_bytes", "eeprom_bytes")
    identity = {"name": board.name, "title": board.title, "mcu": board.mcu}
    return identity | {limit: getattr(board, limit) or None for limit in limits}


def tabulate_boards(boards: list[Board]) -> Table:
    table = _table("--board", "Board", "Chip")
    for heading in ("Flash", "RAM", "EEPROM"):
        table.add_column(heading, justify="right", no_wrap=True)
    for board in boards:
        sizes = (board.flash_bytes, board.ram_bytes, board.eeprom_bytes)
        table.add_row(board.name, board.title, board.mcu, *(f"{n:,}" if n else "" for n in sizes))
    return table


def tabulate_findings(findings: list[Finding]) -> Table:
    table = _table("Tool", "Needed for", "Found")
    for finding in findings:
        style = None if finding.found else "red" if finding.required else "yellow"
        table.add_row(finding.tool, finding.used_for, finding.found or "missing", style=style)
    return table


def describe_cures(findings: list[Finding]) -> list[str]:
    cures = [
        f"To get {finding.tool}: {finding.install or 'use Linux, as it is supported only there.'}"
        for finding in findings
        if not finding.found
    ]
    return cures or ["Nothing is missing."]


def _table(*headings: str) -> Table:
    return Table(*headings, box=None, pad_edge=False)


def _milliseconds(cycles: float | None, board: Board) -> float | None:
    return None if cycles is None else 1000 * cycles / board.clock_hz
