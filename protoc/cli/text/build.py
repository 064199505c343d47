"""What `compile` prints: accuracy, then size and time against the board's limits."""

from typing import Any

from rich.console import RenderableType
from rich.table import Table

from protoc.boards import Board
from protoc.build import Build
from protoc.build.warnings import memory_left
from protoc.cli.text.stream import describe_pushes
from protoc.cli.text.teaching import describe_decision


def describe_build(build: Build) -> list[RenderableType]:
    facts, board = build.manifest, build.board
    lines: list[RenderableType] = [*_accuracy(facts)]
    if (share := facts["nearest_agreement"]) is not None:
        lines.append(f"The nearest row is the float model's for {share:.1%} of trial inputs.")
    if facts["widened"]:
        lines.append(f"Widened to keep that accuracy: {', '.join(facts['widened'])}.")
    if (packed := facts["packed"]) and len(facts["labels"]) == 1:
        lines.append(
            f"Packed down from {packed['from_bytes']:,} B: {'; '.join(packed['changes'])}."
        )
    elif packed:
        cost = 100 * (packed["from_accuracy"] - facts["integer_accuracy"])
        caveat = "" if facts["accuracy_held_out"] else ", and will cost more on new data"
        lines.append(
            f"Packed down from {packed['from_bytes']:,} B and {packed['from_accuracy']:.2%}, which "
            f"cost {cost:.2f} points on those rows{caveat}: {'; '.join(packed['changes'])}. "
            "Training with this --budget would do better."
        )
    lines += [*describe_decision(facts), "", _memory(facts, board), ""]
    if board.is_avr:
        lines += _time(facts, board)
    lines.append(f"Wrote {build.folder}.")
    if (archive := f"{build.name}.zip") in facts["files"]:
        lines.append(
            "In the Arduino IDE, choose Sketch > Include Library > Add .ZIP Library and "
            f"{build.folder / archive}. Then see File > Examples > {build.name}."
        )
    return lines


def _accuracy(facts: dict[str, Any]) -> list[str]:
    """What to expect on new rows comes first. The model's own rows show what rounding costs."""
    if len(facts["labels"]) == 1:  # Any answer would be right.
        return []
    figures = (
        f"float {facts['float_accuracy']:.2%}, integer {facts['integer_accuracy']:.2%}, "
        f"on {facts['accuracy_rows']:,}"
    )
    if facts["accuracy_held_out"]:
        return [f"Accuracy: {figures} held-out rows."]
    if isinstance(held_out := facts.get("validation_accuracy"), float) and not facts["packed"]:
        lead = f"Accuracy: {held_out:.2%} on rows that were held out in training."
    else:
        lead = "Accuracy on new rows is not known for this model. `protoc simulate` measures it."
    return [lead, f"Rounding: {figures} rows, which include training rows."]


def _memory(facts: dict[str, Any], board: Board) -> Table:
    table = Table("", box=None, pad_edge=False)
    for heading in ("Bytes", "Limit", "Left for your sketch"):
        table.add_column(heading, justify="right")

    def add(what: str, *figures: int) -> None:
        table.add_row(what, *(f"{figure:,}" for figure in figures))

    add("Model: tables and working RAM", facts["model_bytes"], facts["budget"])
    if board.is_avr:
        flash_left, ram_left = memory_left(facts, board)
        flash = "Flash: tables and code" + " (a bound)" * (facts["flash_from"] != "elf")
        held = "stream" if facts["window"] else "input"
        ram = f"RAM: stack and {held}" + " (a bound)" * (facts["cycles_from"] != "simavr")
        add(flash, facts["flash_bytes"], board.flash_bytes, flash_left)
        add(ram, facts["ram_bytes"] + facts["input_bytes"], board.ram_bytes, ram_left)
    return table


def _time(facts: dict[str, Any], board: Board) -> list[str]:
    if facts["cycles_mean"] is None:
        return [
            f"Time on the {board.title} is not known. It runs the plain C, which is many times "
            "slower than the assembly that the cycle model counts."
        ]
    how = "simulated" if facts["cycles_from"] == "simavr" else "estimated by the cycle model"
    mean, most, encoding = facts["cycles_mean"], facts["cycles_max"], facts["encode_cycles"]
    encode = [f"  encode   {_ms(encoding, board):.2f} ms for all the features, from floats"]
    return [
        f"Time on the {board.title}, {how}{', with every slot in use' * bool(facts['learning'])}:",
        f"  predict  {_ms(mean, board):.2f} ms on average ({mean:,} cycles), "
        f"{_ms(most, board):.2f} ms for the slowest row",
        *(describe_pushes(facts, board) if facts["window"] else encode),
    ]


def _ms(cycles: int, board: Board) -> float:
    return 1000 * cycles / board.clock_hz
