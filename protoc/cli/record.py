"""protoc record"""

import sys
import time
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from protoc.cli.frame import show, visible, warn
from protoc.cli.keywords import Options, keyword, with_keywords
from protoc.cli.options import PORT, Json, output_path

if TYPE_CHECKING:
    from protoc.recorder import Recorded

_OUTPUT = "The log or the folder to make, or to add to. Default: log.csv, or takes."
_BY = "What starts and ends a take: movement, the default, or the Enter key."


@with_keywords(
    keyword("takes", int, "N", "Record N takes, each into a file of its own."),
    keyword("by", Literal["movement", "key"], None, _BY),
    PORT,
    keyword("baud", int, "N", "As in Serial.begin.", default=115200),
    keyword("columns", str, "NAMES", "Name the numbers, as in x,y,z, or pick named ones."),
    keyword("rows", int, "N", "End the recording or the take after N rows."),
    keyword("seconds", float, "S", "End the recording or the take after so long."),
)
def record(
    options: Options,
    label: Annotated[str, typer.Option("--as", metavar="LABEL", help="What is being recorded.")],
    # Not a Path, which would drop the slash that marks a folder.
    output: Annotated[str | None, output_path(_OUTPUT, metavar="PATH")] = None,
    as_json: Json = False,
) -> None:
    """Record labelled takes or a log, from any sketch that prints numbers. Ctrl-C ends it.

    Example: protoc record --as wave --takes 10 -o gestures
    """
    from protoc import recorder

    output = output or ("takes" if options["takes"] or options["by"] else "log.csv")
    names = options["columns"].split(",") if options["columns"] else ()
    options["columns"] = [name.strip() for name in names]
    with closing(_Status()) as status:
        options |= {"on_progress": status.count, "on_prompt": status.prompt}
        result = recorder.record(output, label, **options)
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
        text = (
            f"{_counts(so_far)}. Ctrl-C stops." if so_far.rows else "Waiting for lines of numbers."
        )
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
