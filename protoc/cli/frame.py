"""Prints results on stdout, and warnings, errors and progress on stderr."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from protoc.cli.terminal import inert, visible

if TYPE_CHECKING:
    from rich.console import Console, RenderableType


def show(as_json: bool, fields: dict[str, Any], *text: "RenderableType") -> None:
    """Print a command's result on stdout, for a program or for a person."""
    if as_json:
        print(json.dumps(fields, indent=2))
    else:
        for part in text:
            _console().print(inert(part), soft_wrap=isinstance(part, str))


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


def fail(as_json: bool, message: str, status: int, details: dict[str, Any] | None = None) -> int:
    """Report an error in the form that was asked for, and return the exit status."""
    if as_json:
        show(as_json, {**(details or {}), "error": message})
    else:
        _console(stderr=True).print(f"Error: {visible(message)}", style="red", soft_wrap=True)
    return status


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Labels and paths are the user's text, and must never be read as markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
