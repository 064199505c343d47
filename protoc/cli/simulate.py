"""protoc simulate"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.frame import Json, Label, show, warn
from protoc.files import check_output


def simulate(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile` wrote.")],
    data: Annotated[Path, typer.Argument(help="CSV, libsvm or .npz. Labels are optional.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the predictions to this CSV file.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Predict on this computer, with the same integers as the chip.

    Example: protoc simulate build test.csv -o predictions.csv
    """
    from protoc.build import Build
    from protoc.reporting.predictions import describe_simulation

    opened = Build.open(build)
    if output:
        check_output(output, [data, *opened.files])
    simulation = opened.simulate(data, label=label)
    if output:
        simulation.save(output)
    for warning in simulation.warnings:
        warn(warning)
    show(as_json, simulation.fields(), *describe_simulation(simulation, output))
