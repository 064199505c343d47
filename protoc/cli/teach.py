"""protoc teach"""

from pathlib import Path
from typing import Annotated

import typer

from protoc.cli.flash import Port
from protoc.cli.frame import Json, Label, progress, show, sources, warn
from protoc.cli.reading import Reading, reads_data
from protoc.support.errors import InputError


@reads_data
def teach(
    build: Annotated[Path, typer.Argument(help="A folder that `protoc compile --learn` wrote.")],
    data: Annotated[
        list[Path] | None, sources("Labelled rows or takes. Without any, it lists the classes.")
    ] = None,
    port: Port = None,
    per_class: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Teach at most N rows of each class.")
    ] = None,
    label: Label = None,
    list_: Annotated[
        bool, typer.Option("--list", help="Only list the classes that have been taught.")
    ] = False,
    forget: Annotated[str | None, typer.Option(metavar="LABEL", help="Forget this class.")] = None,
    forget_all: Annotated[
        bool, typer.Option("--forget-all", help="Forget every class, even another model's.")
    ] = False,
    again: Annotated[
        bool,
        typer.Option("--again", help="Replace the board's classes with the rows taught so far."),
    ] = False,
    backup: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the board's classes and their rows.")
    ] = None,
    restore: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replace them with those of a backup.")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Teach only the simulator, with no board.")
    ] = False,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Teach a board new classes, or list, forget, back up and restore them.

    Example: protoc teach build new.csv --port /dev/ttyUSB0
    """
    from protoc.build import Build
    from protoc.cli.text.teaching import describe_teaching

    if sum(map(bool, (data, list_, forget is not None, forget_all, again, backup, restore))) > 1:
        raise InputError(
            "Give just one of DATA, --list, --forget, --forget-all, --again, --backup or --restore."
        )
    opened = Build.open(build)
    with progress("Teaching") as on_progress, opened.teacher(port=port, offline=offline) as teacher:
        teacher.on_progress = on_progress
        if data:
            teacher.teach(data, label=label, per_class=per_class, **reading)
        elif forget is not None:
            teacher.forget(forget)
        elif forget_all:
            teacher.forget_all()
        elif again:
            teacher.teach_again()
        elif backup:
            teacher.backup(backup)
        elif restore:
            teacher.restore(restore)
    show(as_json, teacher.fields(), *describe_teaching(teacher, backup))
    warn(*teacher.warnings)
