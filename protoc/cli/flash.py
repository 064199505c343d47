"""protoc flash"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.completion import port_names
from protoc.cli.frame import Json, progress, show, warn

Port = Annotated[
    str | None,
    typer.Option(
        "--port",
        metavar="PORT",
        autocompletion=port_names,
        help="Such as /dev/ttyUSB0 or COM3. Default: that of the one attached board.",
    ),
]


def flash(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile` wrote.")],
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Upload the verification firmware, with the model, to a board.

    Example: protoc flash build
    """
    from protoc.build import Build

    opened = Build.open(build)
    warnings: list[str] = []

    def on_warning(message: str) -> None:
        warnings.append(message)
        warn(message)

    with progress("Flashing"):
        flashed = opened.flash(port=port, on_warning=on_warning)
    show(
        as_json,
        {"board": flashed.board.name, "port": flashed.port, "warnings": warnings},
        f"Flashed the {flashed.board.title} on {flashed.port}.",
        f"Next: protoc verify {build}" + (f" --port {flashed.port}" if port else ""),
    )
