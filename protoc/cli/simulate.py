"""protoc simulate"""

from pathlib import Path
from typing import Annotated, Any

from protoc.cli.frame import show, warn
from protoc.cli.keywords import Options, keyword, switch, with_keywords
from protoc.cli.options import BuildFolder, Json, Label, output_path, sources
from protoc.cli.reading import READING
from protoc.support.files import check_output


@with_keywords(
    keyword("expect", Path, "FILE", "Exit with 1 if a label differs from this earlier -o."),
    keyword("min_accuracy", str, "SHARE", "Exit with 1 below this accuracy, such as 95% or 0.95."),
    keyword(
        "smooth", int, "N", "For a log: answer the commonest of the last N windows.", default=1
    ),
    switch("stream", "Push each file as the chip would get it, and list the answers."),
    *READING,
)
def simulate(
    options: Options,
    build: BuildFolder,
    data: Annotated[list[Path], sources("Rows or takes, with labels or without.")],
    output: Annotated[Path | None, output_path("Write the predictions to this CSV file.")] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Predict on this computer, with the same integers as the chip.

    Example: protoc simulate build test.csv -o predictions.csv
    """
    from protoc.build import Build
    from protoc.cli.text.predictions import describe_simulation

    expect, min_accuracy = options.pop("expect"), options.pop("min_accuracy")
    simulation = Build.open(build).simulate(data, label=label, **options)
    if output:
        check_output(output, [expect])
        simulation.save(output)
    warn(*simulation.warnings)
    fields: dict[str, Any] = simulation.fields() | {"output": output and str(output)}
    lines = describe_simulation(simulation, output)
    if expect or min_accuracy is not None:
        fields |= simulation.check(expect=expect, min_accuracy=min_accuracy)
    if expect:
        lines.append(f"Every label is as in {expect}.")
    if min_accuracy is not None:
        lines.append(f"The accuracy is at least {fields['min_accuracy']:.2%}.")
    show(as_json, fields, *lines)
