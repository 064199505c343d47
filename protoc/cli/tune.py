"""protoc tune"""

from typing import Annotated

import typer

from protoc.cli.frame import progress, show, warn
from protoc.cli.options import Json
from protoc.cli.training_options import Request, with_training_options
from protoc.support.errors import InputError
from protoc.support.files import is_stream


@with_training_options
def tune(
    request: Request,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Those that compete, as in knn,nca. Default: all."),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Trials in all, with earlier runs' and other workers'. Default: 60.",
        ),
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Start no trial after this long.")
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A database or file that workers share. Default: beside the model."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Search longer than `train`, across methods, and show what accuracy costs in bytes and cycles.

    Run it again to resume, or on several machines with one --storage to share the work.

    Example: protoc tune data.csv --budget 8kB --board uno --trials 100
    """
    output = request.output
    if not storage and is_stream(output):
        raise InputError(f"The trials cannot be kept beside {output}. Give --storage FILE too.")
    with progress("Tuning", request.preface) as on_progress:
        from protoc.cli.text.training import report_front, report_training
        from protoc.training.tuning.tune import tune

        tuned = tune(
            request.data,
            request.limits,
            request.settings,
            methods=[name.strip() for name in method.split(",")] if method else (),
            storage=storage or f"{output}.trials",
            trials=trials,
            seconds=time,
            on_progress=on_progress,
            **request.options,
        )
    tuned.trained.model.save(output)
    warn(*tuned.trained.warnings)
    fields, lines = report_training(tuned.trained, request.test, output)
    front_fields, table = report_front(tuned)
    show(as_json, fields | request.understood | front_fields, table, *lines)
