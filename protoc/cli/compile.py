"""protoc compile"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.completion import board_names
from protoc.cli.frame import Json, progress, show, warn


def compile(
    model: Annotated[Path, typer.Argument(help="A file that `protoc train` wrote.")],
    board: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            autocompletion=board_names,
            help="One of `protoc boards`, or your own .toml file. Default: the one trained for.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The PlatformIO project to write. Default: build."),
    ] = None,
    library: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write only the library, for a project of your own."),
    ] = None,
    name: Annotated[str, typer.Option(help="The prefix of every C symbol.")] = "model",
    budget: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Pack the model down to this size, such as 8kB."),
    ] = None,
    unknown: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help='Answer "unknown" for odd inputs, and this share of known ones.'
        ),
    ] = None,
    learn: Annotated[
        int | None, typer.Option(metavar="SLOTS", help="Let the board learn this many classes.")
    ] = None,
    eeprom: Annotated[
        str | None,
        typer.Option(metavar="START:END", help="Where they are kept. Default: from 128 up."),
    ] = None,
    no_build: Annotated[
        bool, typer.Option("--no-build", help="Write the sources, and only estimate the costs.")
    ] = False,
    zip: Annotated[
        bool, typer.Option("--zip", help="Also write the library as the Arduino IDE installs it.")
    ] = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing, and exit with 1 if the sources are outdated."),
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that you wrote or edited.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Turn a model into C, build it, and measure it against the board.

    Example: protoc compile model.pt --board uno
    """
    import protoc
    from protoc.boards import load_board
    from protoc.cli.text.build import describe_build

    if board:
        load_board(board)  # A misspelt board should not have to wait for torch to load.
    with progress("Checking" if check else "Compiling"):
        build = protoc.compile(
            protoc.load(model),
            board,
            output,
            library=library,
            name=name,
            budget=budget,
            unknown=unknown,
            learn=learn,
            eeprom=eeprom,
            build=not no_build,
            zip=zip,
            check=check,
            force=force,
        )
    if check:
        fields = {"passed": True, "output": str(build.folder), "changed_files": []}
        show(as_json, fields, f"The sources in {build.folder} match {model}.")
        return
    fields = {**build.manifest, "output": str(build.folder), "warnings": build.warnings}
    show(as_json, fields, *describe_build(build))
    warn(*build.warnings)
