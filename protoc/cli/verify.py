"""protoc verify"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.flash import Port
from protoc.cli.frame import Json, Label, progress, show, sources, warn
from protoc.cli.reading import Reading, reads_data
from protoc.support.errors import CheckFailed


@reads_data
def verify(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile` wrote.")],
    data: Annotated[
        list[Path] | None, sources("Rows or takes, if not those kept with the model.")
    ] = None,
    port: Port = None,
    virtual: Annotated[
        bool, typer.Option("--virtual", help="Flash a simulated board and use that.")
    ] = False,
    rows: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Check no more than N rows.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Check that a board computes the same integers as the simulator.

    Example: protoc verify build test.csv --virtual
    """
    from protoc.build import Build
    from protoc.cli.text.device import describe_verification

    opened = Build.open(build)
    with progress("Verifying") as on_progress:
        result = opened.verify(
            data or None,
            port=port,
            virtual=virtual,
            rows=rows,
            label=label,
            on_progress=on_progress,
            **reading,
        )
    show(as_json, result.fields(), *describe_verification(result))
    warn(*result.warnings)
    if not result.passed:
        raise typer.Exit(CheckFailed.exit_status)
