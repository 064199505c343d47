"""protoc simulate"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.frame import Json, Label, show, sources, warn
from protoc.cli.reading import Reading, reads_data
from protoc.support.files import check_output


@reads_data
def simulate(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile` wrote.")],
    data: Annotated[list[Path], sources("Rows or takes, with labels or without.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the predictions to this CSV file.")
    ] = None,
    expect: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Exit with 1 if a label differs from this earlier -o."),
    ] = None,
    min_accuracy: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="Exit with 1 below this accuracy, such as 95% or 0.95."),
    ] = None,
    smooth: Annotated[
        int,
        typer.Option(metavar="N", help="For a log: answer the commonest of the last N windows."),
    ] = 1,
    stream: Annotated[
        bool,
        typer.Option(
            "--stream", help="Push each file as the chip would get it, and list the answers."
        ),
    ] = False,
    label: Label = None,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Predict on this computer, with the same integers as the chip.

    Example: protoc simulate build test.csv -o predictions.csv
    """
    from protoc.build import Build
    from protoc.cli.text.predictions import describe_checks, describe_simulation
    from protoc.teaching.lessons import FILE_NAME

    opened = Build.open(build)
    if output:
        check_output(output, [expect])
    simulation = opened.simulate(data, label=label, smooth=smooth, stream=stream, **reading)
    if output:
        simulation.save(output)
    warn(*simulation.warnings)
    fields = simulation.fields()
    fields["output"] = output and str(output)
    lines = describe_simulation(simulation, output)
    if taught := simulation.learned_classes:
        lines.insert(1, f"Classes that were first learned from {build / FILE_NAME}: {taught}.")
    if expect or min_accuracy is not None:
        fields |= simulation.check(expect=expect, min_accuracy=min_accuracy)
        lines += describe_checks(expect, fields["min_accuracy"])
    show(as_json, fields, *lines)
