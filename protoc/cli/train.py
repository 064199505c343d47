"""protoc train"""

from typing import Annotated

import typer

from protoc.cli.frame import progress, show, warn
from protoc.cli.options import Json
from protoc.cli.training_options import Request, with_training_options


@with_training_options
def train(
    request: Request,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="protonn, knn, lmnn, nca or ncm.")
    ] = "protonn",
    as_json: Json = False,
) -> None:
    """Train the most accurate model that fits. With no budget, the smallest that is as good.

    Example: protoc train data.csv --budget 8kB --board uno -o model.pt
    """
    with progress("Training", request.preface) as on_progress:
        from protoc.cli.text.training import report_training
        from protoc.training.train import train

        trained = train(
            request.data,
            request.limits,
            request.settings,
            method=method,
            on_progress=on_progress,
            **request.options,
        )
    trained.model.save(request.output)
    warn(*trained.warnings)
    fields, lines = report_training(trained, request.test, request.output)
    show(as_json, fields | request.understood, *lines)
