"""protoc record"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protoc.cli.flash import Port
from protoc.cli.frame import Json, show, warn

if TYPE_CHECKING:
    from protoc.device.recorder import Recorded


def record(
    label: Annotated[str, typer.Option("--as", metavar="LABEL", help="What is being recorded.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The log to make, or to add to.")
    ] = Path("log.csv"),
    port: Port = None,
    baud: Annotated[int, typer.Option(metavar="N", help="As in Serial.begin.")] = 115200,
    columns: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Name the numbers, as in x,y,z, or pick named ones."),
    ] = None,
    rows: Annotated[int | None, typer.Option(metavar="N", help="Stop after N rows.")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="Stop after so long.")] = None,
    as_json: Json = False,
) -> None:
    """Add a labelled recording to a log, from any sketch that prints numbers. Ctrl-C ends it.

    Example: protoc record --port /dev/ttyUSB0 --as wave -o log.csv
    """
    from dataclasses import asdict

    from protoc.device import recorder

    with _live_line() as say:
        result = recorder.record(
            output,
            label,
            port=port,
            baud=baud,
            columns=[name.strip() for name in columns.split(",")] if columns else (),
            rows=rows,
            seconds=seconds,
            on_progress=lambda so_far: say(_status(so_far)),
        )
    for warning in result.warnings:
        warn(warning)
    show(
        as_json,
        asdict(result),
        f'Recorded "{result.label}": {_counts(result)}.',
        f"It is recording {result.recording} in {output}, with {', '.join(result.columns)}.",
    )


@contextmanager
def _live_line() -> Iterator[Callable[[str], None]]:
    """A line on stderr that is rewritten. Where that is no terminal, a new line now and then."""
    in_place, shown = sys.stderr.isatty(), time.monotonic()

    def say(text: str) -> None:
        nonlocal shown
        if time.monotonic() - shown > (0.1 if in_place else 1):
            shown = time.monotonic()
            print(
                f"\r{text:79.79}" if in_place else f"{text}\n", end="", file=sys.stderr, flush=True
            )

    try:
        yield say
    finally:
        print(f"\r{'':79}\r" * in_place, end="", file=sys.stderr, flush=True)


def _status(so_far: "Recorded") -> str:
    if not so_far.rows:
        return "Waiting for lines of numbers."
    return f"{_counts(so_far)}. Ctrl-C stops."


def _counts(result: "Recorded") -> str:
    rate = f" at {result.rate_hz:,.1f} Hz" if result.rate_hz else ""
    return f"{result.rows:,} rows{rate}, partial or garbled lines skipped: {result.skipped:,}"
