"""protoc record"""

import sys
import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from protoc.cli.flash import Port
from protoc.cli.frame import Json, show, warn
from protoc.cli.terminal import visible

if TYPE_CHECKING:
    from protoc.recorder import Recorded


_WAITING = "Waiting for lines of numbers."


def record(
    label: Annotated[str, typer.Option("--as", metavar="LABEL", help="What is being recorded.")],
    # Not a Path, which would drop the slash that marks a folder.
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="The log or the folder to make, or to add to. Default: log.csv, or takes.",
        ),
    ] = None,
    takes: Annotated[
        int | None, typer.Option(metavar="N", help="Record N takes, each into a file of its own.")
    ] = None,
    by: Annotated[
        Literal["movement", "key"] | None,
        typer.Option(help="What starts and ends a take: movement, the default, or the Enter key."),
    ] = None,
    port: Port = None,
    baud: Annotated[int, typer.Option(metavar="N", help="As in Serial.begin.")] = 115200,
    columns: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Name the numbers, as in x,y,z, or pick named ones."),
    ] = None,
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="End the recording or the take after N rows.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="End the recording or the take after so long.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Record labelled takes or a log, from any sketch that prints numbers. Ctrl-C ends it.

    Example: protoc record --as wave --takes 10 -o gestures
    """
    from contextlib import closing
    from dataclasses import asdict

    from protoc import recorder

    with closing(_Status()) as status:
        result = recorder.record(
            output or ("takes" if takes or by else "log.csv"),
            label,
            port=port,
            baud=baud,
            columns=[name.strip() for name in columns.split(",")] if columns else (),
            rows=rows,
            seconds=seconds,
            takes=takes,
            by=by,
            on_progress=status.count,
            on_prompt=status.prompt,
        )
    warn(*result.warnings)
    show(as_json, asdict(result), *_summary(result))


class _Status:
    """A line on stderr that is rewritten, until prompts take its place.

    Where stderr is no terminal, it is a new line now and then.
    """

    def __init__(self) -> None:
        self._in_place, self._shown = sys.stderr.isatty(), time.monotonic()
        self._is_prompting = False

    def count(self, so_far: "Recorded") -> None:
        if self._is_prompting or time.monotonic() - self._shown < (0.1 if self._in_place else 1):
            return
        text = f"{_counts(so_far)}. Ctrl-C stops." if so_far.rows else _WAITING
        self._write(f"\r{text:79.79}" if self._in_place else f"{text}\n")

    def prompt(self, sentence: str) -> None:
        self.close()
        self._is_prompting = True
        self._write(f"{visible(sentence)}\n")

    def close(self) -> None:
        if self._in_place and not self._is_prompting:
            self._write(f"\r{'':79}\r")

    def _write(self, text: str) -> None:
        self._shown = time.monotonic()
        print(text, end="", file=sys.stderr, flush=True)


def _summary(result: "Recorded") -> list[str]:
    if not result.rows:
        return [f'Nothing was recorded for "{result.label}".']
    count, columns = result.takes, ", ".join(result.columns)
    if count:
        added = f"{count:,} take{'s were' if count > 1 else ' was'} added to"
    else:
        added = f"It is recording {result.recording} in"
    return [
        f'Recorded "{result.label}": {_counts(result)}.',
        f"{added} {result.output}, with {columns}.",
    ]


def _counts(result: "Recorded") -> str:
    rate = f" at {result.rate_hz:,.1f} Hz" if result.rate_hz else ""
    return f"{result.rows:,} rows{rate}, partial or garbled lines skipped: {result.skipped:,}"
