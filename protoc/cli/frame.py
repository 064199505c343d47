"""Prints results on stdout, and warnings, errors and progress on stderr."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table

# Control characters but for tab and newline, overrides of direction, and a path's undecoded bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Escapes whatever in a label, a name or a path could steer the terminal that shows it."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def show(as_json: bool, fields: dict[str, Any], *text: "RenderableType") -> None:
    """Print a command's result on stdout, for a program or for a person."""
    if as_json:
        print(json.dumps(fields, indent=2))
        return
    for part in text:
        if isinstance(part, str):
            _console().print(visible(part), soft_wrap=True)
        else:
            _console().print(part)


def table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[Any]]) -> "Table":
    """Columns of text headed by `names`, then columns of whole numbers headed by `figures`.

    The text is made `visible` here, so any table that holds a user's words must be one of these.
    """
    from rich.table import Column, Table

    numbers = (Column(heading, justify="right", no_wrap=True) for heading in figures)
    result = Table(*names, *numbers, box=None, pad_edge=False)
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else visible(cell or "") for cell in row)
        result.add_row(*cells)
    return result


def warn(*messages: str) -> None:
    for message in messages:
        _console(stderr=True).print(f"Warning: {visible(message)}", style="yellow", soft_wrap=True)


@contextmanager
def progress(description: str, preface: Sequence[str] = ()) -> Iterator[Callable[[float], None]]:
    """A bar on stderr. The function yielded takes the share that is done, from 0 to 1.

    Until it is first called, the bar only shows that work is going on. Then the `preface` goes to
    stdout, which therefore stays empty if the work is refused before it begins.
    """
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    console = _console(stderr=True)
    columns = (description, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    unsaid = list(preface)

    def advance(done: float) -> None:
        if unsaid:
            bar.stop()
            show(False, {}, *unsaid)
            unsaid.clear()
            bar.start()
        bar.update(task, total=1, completed=done)

    with bar:
        task = bar.add_task(description, total=None)
        yield advance


def show_error(as_json: bool, message: str, details: dict[str, Any]) -> None:
    if as_json:
        show(as_json, details | {"error": message})
    else:
        _console(stderr=True).print(f"Error: {visible(message)}", style="red", soft_wrap=True)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Labels and paths are the user's text, and must never be read as markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
