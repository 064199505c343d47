"""protoc report"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.frame import Json, Label, progress, show, sources, warn
from protoc.cli.reading import Reading, reads_data
from protoc.support.files import check_output


@reads_data
def report(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile` wrote.")],
    data: Annotated[
        list[Path] | None, sources("Rows or takes, if not those kept with the model.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The model.pt, to compare float and integer on DATA."),
    ] = None,
    label: Label = None,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Write a page on a build's mistakes, embedding, memory and time.

    Example: protoc report build test.csv -o report.html
    """
    import protoc

    opened = protoc.Build.open(build)
    check_output(output, [model])
    with progress("Reporting"):
        page = opened.report(
            data or None, model=protoc.load(model) if model else None, label=label, **reading
        )
        page.save(output)
    warn(*page.warnings)
    show(as_json, page.fields() | {"output": str(output)}, f"Wrote {output}. Open it in a browser.")
