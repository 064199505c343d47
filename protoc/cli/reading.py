"""The options of every command that reads a data file. `protoc.data.options` checks them."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Reading = dict[str, Any]


def _option(name: str, kind: Any, metavar: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(metavar=metavar, help=text, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


_OPTIONS = (
    _option("names", str | None, "PATTERN", "Where paths hold labels, as in '{group}/{label}_*'."),
    _option("channels", int | None, "N", "Each line is a take of N interleaved channels."),
    _option("takes", bool | None, None, "Whether each file or block is one example, or each row."),
    _option("task", str | None, "TASK", "classify, if the labels only look like measurements."),
    _option("ignore", list[str] | None, "COLUMNS", "Leave these out, by name or number."),
    _option("keep", list[str] | None, "COLUMNS", "Use these, though they look like ids or times."),
    _option("separator", str | None, "NAME", "comma, semicolon, tab or space."),
    _option("decimal", str | None, "MARK", "point or comma."),
    _option("header", bool | None, None, "Whether the first row names the columns."),
    _option("skip_lines", int | None, "N", "The number of lines above the table."),
    _option("encoding", str | None, "NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    _option("sheet", str | None, "NAME", "The sheet of an .xlsx workbook."),
)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options. They reach it together, as its keyword `reading`."""
    parameters = inspect.signature(command).parameters.values()
    own = [parameter for parameter in parameters if parameter.name != "reading"]

    def run(**given: Any) -> None:
        reading = {option.name: given.pop(option.name) for option in _OPTIONS}
        command(**given, reading=reading)

    run.__name__, run.__doc__, run.__annotations__ = command.__name__, command.__doc__, {}
    vars(run)["__signature__"] = inspect.Signature([*own, *_OPTIONS])
    return run
